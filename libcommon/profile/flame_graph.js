// @ts-check
// Zoom, search and hover for the flame graph. Names only ever reach the page through textContent.
"use strict";

const WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 16, CHARACTER_WIDTH = 7.3, NARROWEST = 0.3;
const MATCH_COLOUR = "rgb(230,0,230)";

/** @typedef {{name: string, colour: string, matches: boolean}} Label */
/** @typedef {{depth: number, label: Label, start: number, weight: number, group?: Element}} Box */

/** @param {string} id @returns {Element} */
function byId(id) {
    return /** @type {Element} */ (document.getElementById(id));
}

/** @returns {{unit: string, labels: Label[], boxes: Box[]}} Each box precedes those above it. */
function readTree() {
    const lines = (byId("tree").textContent || "").split("\n");
    const gap = lines.indexOf("", 1);
    const nextStarts = [0];

    const labels = lines.slice(1, gap).map(line => {
        const space = line.indexOf(" ");

        return {name: line.slice(space + 1), colour: line.slice(0, space), matches: false};
    });

    const boxes = lines.slice(gap + 1).map(line => {
        const [depth, label, weight] = line.split(" ").map(Number);
        const start = nextStarts[depth];

        nextStarts[depth] += weight;
        nextStarts[depth + 1] = start;
        return {depth, label: labels[label], start, weight};
    });
    return {unit: lines[0], labels, boxes};
}

const {unit, labels, boxes} = readTree();
const layer = byId("frames");
const floor = Number(layer.getAttribute("data-floor"));
let zoomed = boxes[0];
let pattern = "";

/** @param {number} weight @returns {string} */
function percent(weight) {
    return (100 * weight / (boxes[0].weight || 1)).toFixed(2) + "%";
}

/** @param {Box} box @returns {string} */
function describe(box) {
    return `${box.label.name} (${box.weight} ${unit}, ${percent(box.weight)})`;
}

/** @param {Element} element @param {Object<string, string | number>} attributes @returns {void} */
function set(element, attributes) {
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, String(value));
}

/** @param {Element} parent @param {string} name @returns {Element} */
function addChild(parent, name) {
    return parent.appendChild(document.createElementNS(parent.namespaceURI, name));
}

/** @param {Box} box @param {number} number @returns {Element} */
function addGroup(box, number) {
    const group = addChild(layer, "g");
    const y = floor - (box.depth + 1) * ROW_HEIGHT;

    set(group, {"data-box": number});
    addChild(group, "title").textContent = describe(box);
    set(addChild(group, "rect"), {y, height: ROW_HEIGHT - 1});
    set(addChild(group, "text"), {y: y + ROW_HEIGHT - 4});
    return group;
}

/** @param {Box} box @param {Element} group @param {number} x @param {number} width @returns {void} */
function place(box, group, x, width) {
    const [, rect, text] = Array.from(group.children);
    const {name, colour, matches} = box.label;
    const room = Math.floor((width - 4) / CHARACTER_WIDTH);

    set(group, {display: "inline", opacity: box.depth < zoomed.depth ? 0.5 : 1});
    set(rect, {x, width, fill: matches ? MATCH_COLOUR : colour});
    set(text, {x: x + 3});
    text.textContent = room < 3 ? "" : name.length <= room ? name : name.slice(0, room - 2) + "..";
}

/** @returns {void} */
function draw() {
    const scale = (WIDTH - 2 * MARGIN) / (zoomed.weight || 1);

    boxes.forEach((box, number) => {
        const start = Math.max(box.start, zoomed.start);
        const end = Math.min(box.start + box.weight, zoomed.start + zoomed.weight);
        const width = (end - start) * scale;

        if (!box.group && width >= NARROWEST)
            box.group = addGroup(box, number);

        if (box.group && width > 0)
            place(box, box.group, MARGIN + (start - zoomed.start) * scale, width);
        else if (box.group)
            set(box.group, {display: "none"});
    });
    set(byId("unzoom"), {display: zoomed === boxes[0] ? "none" : "inline"});
}

/** @param {string} text @returns {(name: string) => boolean} */
function matcher(text) {
    try {
        const expression = new RegExp(text);

        return name => name.includes(text) || expression.test(name);
    } catch {
        return name => name.includes(text);
    }
}

/** A sample counts once, however many of its frames match. @param {string} text @returns {void} */
function search(text) {
    const matches = matcher(text);
    let matched = 0, countedUpTo = 0;

    pattern = text;
    for (const label of labels)
        label.matches = text !== "" && label !== boxes[0].label && matches(label.name);

    for (const box of boxes) {
        if (box.label.matches && box.start >= countedUpTo) {
            matched += box.weight;
            countedUpTo = box.start + box.weight;
        }
    }

    byId("matched").textContent = text ? "Matched: " + percent(matched) : "";
    byId("search").textContent = text ? "Reset Search" : "Search";
    draw();
}

/** @returns {void} */
function askForSearch() {
    const text = prompt("Find the functions with this text, or this regular expression:", pattern);

    if (text !== null)
        search(text);
}

/** @param {Box} box @returns {void} */
function zoom(box) {
    zoomed = box;
    draw();
}

/** @param {Event} event @returns {Box} */
function boxOf(event) {
    const group = /** @type {Element} */ (event.target).closest("[data-box]");

    return boxes[Number(group?.getAttribute("data-box"))];
}

for (const group of Array.from(layer.children))
    boxes[Number(group.getAttribute("data-box"))].group = group;

layer.addEventListener("click", event => zoom(boxOf(event)));
layer.addEventListener("mouseover", event => byId("details").textContent = describe(boxOf(event)));
layer.addEventListener("mouseout", () => byId("details").textContent = "");
byId("unzoom").addEventListener("click", () => zoom(boxes[0]));
byId("search").addEventListener("click", () => pattern ? search("") : askForSearch());

window.addEventListener("keydown", event => {
    if (event.key === "Escape") {
        zoomed = boxes[0];
        search("");
    } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        askForSearch();
    }
});

const asked = new URLSearchParams(location.search).get("s");

if (asked)
    search(asked);

// A deep graph is taller than the window, and is read from the bottom.
window.addEventListener("load", () => window.scrollTo(0, document.documentElement.scrollHeight));
