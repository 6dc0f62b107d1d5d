#!/usr/bin/python3
"""Uses a page or an SVG of browser.bats in Chromium. Usage: browser.py SCENE FILE"""
import os
import re
import shutil
import sys

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

HOSTILE = '</pre></metadata><script>alert(1)</script>]]>"&'


def element(identity):
    return browser.find_element(By.ID, identity)


def text(identity):
    return element(identity).get_attribute("textContent")


def same(got, wanted):
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def shows(identity, words):
    WebDriverWait(browser, 60).until(lambda _: words in text(identity), f"{words!r} is not in {text(identity)!r}")


def press(*keys):
    ActionChains(browser).send_keys(*keys).perform()


def point_at(target):
    ActionChains(browser).move_to_element(target).perform()


def is_in_view(target):
    return browser.execute_script("""const {top, left, bottom, right} = arguments[0].getBoundingClientRect();
        return top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth && right > left""", target)


def boxes(caption):
    """The widest first."""
    return sorted(browser.find_elements(By.XPATH, f"//*[@id='graph']/div[.='{caption}']"), key=lambda box: -box.rect["width"])


def share_of_width(box):
    return round(box.rect["width"] / element("graph").rect["width"], 2)


def rows():
    return [row.text for row in browser.find_elements(By.CSS_SELECTOR, "#rows tr")]


def button(name):
    return browser.find_element(By.XPATH, f"//button[.='{name}']")


def search(query):
    press("/", query, Keys.ENTER)


def searching():
    for query, result in [("operator()", "1 match: 6.00% of all"), ("[truncated]", "1 match: 4.00% of all"),
                          ("HASH", "2 matches: 69.00% of all"), ("/^(store|walk)$/", "2 matches: 34.00% of all"),
                          ("/(/", "Invalid pattern: Unterminated group"), (".*", "No function matches"),
                          (HOSTILE, "1 match: 2.00% of all")]:
        search(query)
        same(text("result"), result)
    press(Keys.ESCAPE)


def zooming():
    boxes("store")[0].click()
    search("hash")
    same(text("result"), "2 matches: 69.00% of all, 83.33% of the zoom")
    same(share_of_width(boxes("hash")[0]), 0.5)

    point_at(boxes("hash")[0])
    shows("figures", "15 samples, 15.00% of all, 50.00% of the zoom")
    assert re.search(r"libother\.so\.1 · busiest line .*called\.c:\d+", text("place")), text("place")

    link = browser.current_url
    browser.back()
    WebDriverWait(browser, 60).until(lambda _: text("result") == "")
    same(share_of_width(boxes("store")[0]), 1)
    browser.back()
    shows("zoom", "stands on its caller")
    same(share_of_width(boxes("store")[0]), 0.3)

    browser.get("about:blank")
    browser.get(link)
    same(text("result"), "2 matches: 69.00% of all, 83.33% of the zoom")
    press(Keys.ESCAPE)


def linking():
    button("Table").click()
    same(rows()[0], "15.00% 15.00% 50.00% 50.00% hash libother.so.1")
    button("Show all").click()
    same(rows()[:2], ["54.00% 54.00% hash app", "20.00% 66.00% parse app"])
    button("Total").click()
    same(rows()[0], "0.00% 96.00% main app")
    button("Total").click()
    same(rows()[0], f"2.00% 2.00% {HOSTILE} [JIT]")

    browser.find_element(By.XPATH, "//tr[td='hash' and td='app']").click()
    button("Callers").click()
    same(text("zoom"), "54.00% of all: callers of hash")
    same(share_of_width(boxes("parse")[0]), round(40 / 54, 2))

    boxes("parse")[0].click()
    button("Callees").click()
    same(text("zoom"), "66.00% of all: callees of parse")
    button("Inverse").click()
    same([share_of_width(boxes(name)[0]) for name in ("hash", "parse")], [round(40 / 66, 2)] * 2)

    button("In graph").click()
    same(text("result"), "1 match: 66.00% of all")
    press(Keys.ESCAPE, Keys.ESCAPE)


def reading_a_long_name():
    box = browser.find_element(By.XPATH, "//*[@id='graph']/div[starts-with(., 'Table::')]")
    box.click()
    button("Expand").click()
    same(element("whole-name").text, "company::storage::Table<company::Key>::operator()(int) const")
    button("Expand").click()

    button("Copy").click()
    shows("copy", "Copied")
    element("search").click()
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    assert element("search").get_attribute("value").startswith(text("whole-name"))
    press(Keys.ESCAPE, Keys.ESCAPE)


def using_keys():
    press(Keys.UP, Keys.UP, Keys.UP, Keys.RIGHT)
    same(text("name"), "store")
    press(Keys.ENTER)
    same(text("zoom"), "30.00% of all: zoomed to store")
    press(Keys.BACKSPACE)
    same(text("zoom"), "96.00% of all: zoomed to main")

    press(Keys.ESCAPE, "3")
    button("Self").send_keys(Keys.ENTER)
    press(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    same(text("zoom"), "66.00% of all: callers of parse")
    press(Keys.ESCAPE, "1")


def page():
    same(browser.title, "A <b>title")
    assert is_in_view(boxes("all")[0]) and not is_in_view(boxes("walk")[-1])
    same(["gradient" in boxes(name)[0].value_of_css_property("background-image") for name in ("walk", "main")], [True, False])

    for scene in searching, zooming, linking, reading_a_long_name, using_keys:
        scene()

    browser.set_window_size(400, 800)
    search("walk")
    browser.execute_script("document.getElementById('view').scrollTop = 0")
    assert all(is_in_view(element(identity)) for identity in ("views", "search", "result", "hint"))
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    browser.get(browser.current_url.split("#")[0] + "#view=x&zoom=9999.y&callees=-1&function=constructor&sort=z")
    shows("zoom", "stands on its caller")


def svg():
    def box(name):
        return browser.execute_script("""return [...document.querySelectorAll("#frames title")]
            .find(title => title.textContent.startsWith(arguments[0] + " (")).nextSibling""", name)

    def matched(query):
        press("/")
        browser.switch_to.alert.send_keys(query)
        browser.switch_to.alert.accept()
        return text("matched")

    whole = box("all").rect["width"]
    assert 1300 < whole < 1400 and is_in_view(box("all")) and is_in_view(element("search"))

    point_at(box(HOSTILE))
    same(text("details"), f"{HOSTILE} (2 samples, 2.00%)")
    same(matched("OPERATOR()"), "Matched: 6.00%")
    same(matched("[truncated]"), "Matched: 4.00%")
    same(matched("/(/"), "Invalid pattern: Unterminated group")

    box("store").click()
    same(box("store").rect["width"], whole)
    same(matched("/^h/"), "Matched: 69.00% (83.33% of the zoom)")
    press(Keys.ESCAPE)
    same((text("matched"), round(box("store").rect["width"] / whole, 2)), ("", 0.3))

    browser.set_window_size(700, 600)
    WebDriverWait(browser, 60).until(lambda _: 600 < box("all").rect["width"] < 700)


def comparison():
    def redness(name):
        red, _, blue = map(int, re.findall(r"\d+", boxes(name)[0].value_of_css_property("background-color"))[:3])
        return (red > blue) - (red < blue)

    same([redness(name) for name in ("parse", "main", "hash")], [1, 0, -1])
    point_at(boxes("hash")[0])
    shows("figures", "90.00% → 60.00% (-30.00)")

    same(boxes("store"), [])
    element("widths").click()
    same(share_of_width(boxes("store")[0]), 0.1)
    element("widths").click()
    button("Table").click()
    same(rows()[0], "40.00% 100.00% +40.00 +10.00 parse app")


def empty():
    assert "no samples" in element("no-samples").text
    assert "none of the event's 100 samples" in element("about").text


def narrow():
    boxes("100 more")[1].click()
    same(text("zoom"), "10.00% of all: zoomed to 100 narrow boxes")
    browser.refresh()

    ActionChains(browser).move_to_element_with_offset(boxes("100 narrow boxes")[0], 3, -18).click().perform()
    assert re.fullmatch(r"0.10% of all: zoomed to step_\d50", text("zoom")), text("zoom")


def million():
    assert "are merged" in element("merging").text
    search("step_99")
    same(text("result"), f"1 match: {100 * (1 - 0.99 ** 3):.2f}% of all")

    press(Keys.ESCAPE, "2")
    same(share_of_width(boxes("step_03")[0]), round(1 / 7, 2))
    press("3")
    assert rows()[0].startswith("14.29% "), rows()[0]


options = webdriver.ChromeOptions()
options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
for flag in ("headless window-size=1400,900 disable-gpu disable-quic no-first-run disable-sync "
             "disable-background-networking disable-component-update").split() + ["no-sandbox"] * (os.geteuid() == 0):
    options.add_argument("--" + flag)

with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
    browser.get("file://" + os.path.abspath(sys.argv[2]))
    {scene.__name__: scene for scene in (page, svg, comparison, empty, narrow, million)}[sys.argv[1]]()

    same(len(browser.find_elements(By.TAG_NAME, "script")), 1)
    same(browser.get_log("browser"), [])
