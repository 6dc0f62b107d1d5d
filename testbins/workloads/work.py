"""Five seconds of ordinary work for an interpreter."""
import difflib
import json
import re
import time

end = time.process_time() + 5
while time.process_time() < end:
    rows = json.loads(json.dumps([{"name": f"row {i}", "parts": list(range(i % 9))} for i in range(300)]))
    words = sorted(re.findall(r"\w+", str(rows)), key=str.lower)
    difflib.SequenceMatcher(None, words[:200], words[50:250]).ratio()
