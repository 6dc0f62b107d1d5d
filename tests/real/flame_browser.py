#!/usr/bin/python3
"""Uses a flame graph in Chromium as a person would. Usage: flame_browser.py SVG FOLDED NAME [PICTURE]"""
import os
import sys

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

svg, folded, name = sys.argv[1:4]
stacks = [(line.rsplit(" ", 1)[0].split(";"), int(line.split()[-1])) for line in open(folded)]
total = sum(count for _, count in stacks)

options = webdriver.ChromeOptions()
for argument in "--headless", "--no-sandbox", "--window-size=1220,1000", "--disable-background-networking":
    options.add_argument(argument)
options.set_capability("goog:loggingPrefs", {"browser": "ALL"})

with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
    def text(identity):
        return browser.find_element(By.ID, identity).get_attribute("textContent")

    browser.get("file://" + os.path.abspath(svg))
    if sys.argv[4:]:
        browser.save_screenshot(sys.argv[4])

    box = browser.execute_script("""return [...document.querySelectorAll("#frames g")]
        .filter(g => g.firstChild.textContent.startsWith(arguments[0] + " (")).map(g => g.children[1])
        .sort((a, b) => b.getAttribute("width") - a.getAttribute("width"))[0]""", name)
    width = float(box.get_attribute("width"))
    assert 0 < width < 1100

    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", box)
    ActionChains(browser).move_to_element(box).perform()
    assert text("details").startswith(f"{name} ({round(width / 1180 * total)} samples, "), text("details")

    box.click()
    assert abs(float(box.get_attribute("width")) - 1180) < 0.01
    browser.find_element(By.ID, "unzoom").click()
    assert abs(float(box.get_attribute("width")) - width) < 0.01

    browser.find_element(By.ID, "search").click()
    browser.switch_to.alert.send_keys(name)
    browser.switch_to.alert.accept()
    matched = sum(count for frames, count in stacks if any(name in frame for frame in frames))
    assert text("matched") == f"Matched: {100 * matched / total:.2f}%", text("matched")

    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    assert text("matched") == ""
    assert len(browser.find_elements(By.TAG_NAME, "script")) == 1 and browser.get_log("browser") == []
