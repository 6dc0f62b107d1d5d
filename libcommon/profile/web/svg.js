// The SVG's zoom, search and hover. It follows profile.js, and its numbers are flame_graph.c's.

const MARGIN = 10, ROW_HEIGHT = 16, FOOTER_HEIGHT = 30, NARROWEST = 0.5;
const MATCH_COLOUR = "rgb(230,0,230)";

const picture = document.documentElement;
const layer = byId("frames");
const floor = Number(layer.getAttribute("data-floor"));
const summary = byId("details").textContent;

/**
 * The element of each call that has been drawn, by the call's number.
 * @type {Map<number, Element>}
 */
const groups = new Map(
    Array.from(layer.children, group => [Number(group.getAttribute("data-box")), group]));

/** The weight to the left of each call. */
const starts = findStarts();

let zoomed = 0;
let query = "";
let fault = "";

/** @returns {number[]} */
function findStarts() {
    const next = [0];

    return calls.map(({depth, total}) => {
        next[depth + 1] = next[depth];
        next[depth] += total;
        return next[depth + 1];
    });
}

/** @param {Call} call @returns {string} */
function describe({label, total, totalBefore}) {
    const before = compares ? `; ${percent(totalBefore, root.totalBefore)} before` : "";

    return `${label.name} (${total} ${unit}, ${percent(total, root.total)}${before})`;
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

/** @param {Call} call @param {number} number @returns {void} */
function addGroup(call, number) {
    const group = addChild(layer, "g");
    const y = floor - (call.depth + 1) * ROW_HEIGHT;

    set(group, {"data-box": number});
    addChild(group, "title").textContent = describe(call);
    set(addChild(group, "rect"), {y, height: ROW_HEIGHT - 1});
    set(addChild(group, "text"), {y: y + ROW_HEIGHT - 4});
    groups.set(number, group);
}

/**
 * @param {Call} call @param {Element} group @param {number} x @param {number} width
 * @returns {void}
 */
function place(call, group, x, width) {
    const [, rect, text] = Array.from(group.children);
    const fill = call.label.kind === "missing" ? "url(#stripes)" : colourOf(call);

    set(group, {display: "inline", opacity: call.depth < calls[zoomed].depth ? 0.5 : 1});
    set(rect, {x, width, fill: call.label.matches ? MATCH_COLOUR : fill});
    set(text, {x: x + 3});
    text.textContent = caption(call.label, width);
}

/** @returns {string} */
function searchResult() {
    const {matched, unsure, total} = calls[zoomed];
    const ofZoom = matchedShare({least: matched, most: matched + unsure}, total);

    if (!query || fault)
        return fault;
    return "Matched: " + matchedShare(matchedInAll(), root.total) +
           (zoomed ? ` (${ofZoom} of the zoom)` : "");
}

/** @returns {void} */
function draw() {
    const left = starts[zoomed], right = left + calls[zoomed].total;
    const scale = (picture.getBoundingClientRect().width - 2 * MARGIN) / (right - left || 1);

    calls.forEach((call, number) => {
        const start = Math.max(starts[number], left);
        const width = (Math.min(starts[number] + call.total, right) - start) * scale;

        if (width >= NARROWEST && !groups.has(number))
            addGroup(call, number);

        const group = groups.get(number);

        if (group && width > 0)
            place(call, group, MARGIN + (start - left) * scale, width);
        else if (group)
            set(group, {display: "none"});
    });

    set(byId("unzoom"), {display: zoomed ? "inline" : "none"});
    byId("matched").textContent = searchResult();
    byId("search").textContent = query ? "Reset Search" : "Search";
}

/**
 * Keeps the header and the footer in view on a tall graph.
 * @returns {void}
 */
function followScroll() {
    const bottom = Math.min(floor, window.scrollY + window.innerHeight - FOOTER_HEIGHT);

    set(byId("header"), {transform: `translate(0 ${window.scrollY})`});
    set(byId("footer"), {transform: `translate(0 ${bottom})`});
}

/** @param {string} text @returns {void} */
function showSearch(text) {
    query = text;
    fault = search(text);
    draw();
}

/** @returns {void} */
function askForSearch() {
    const text = prompt("Find functions by text, in any case, or by a /pattern/:", query);

    if (text !== null)
        showSearch(text);
}

/** @param {number} number @returns {void} */
function zoom(number) {
    zoomed = number;
    draw();
}

/** @param {Event} event @returns {number} */
function numberAt(event) {
    const group = /** @type {Element} */ (event.target).closest("[data-box]");

    return Number(group?.getAttribute("data-box"));
}

layer.addEventListener("click", event => zoom(numberAt(event)));
layer.addEventListener("mouseout", () => byId("details").textContent = summary);
layer.addEventListener("mouseover", event => {
    byId("details").textContent = describe(calls[numberAt(event)]);
});
byId("unzoom").addEventListener("click", () => zoom(0));
byId("search").addEventListener("click", () => query ? showSearch("") : askForSearch());

window.addEventListener("keydown", event => {
    if (event.key === "Escape") {
        zoomed = 0;
        showSearch("");
    } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        askForSearch();
    }
});

window.addEventListener("scroll", followScroll);
window.addEventListener("resize", () => {
    draw();
    followScroll();
});

// A deep graph is taller than the window, and is read from the bottom.
window.addEventListener("load", () => window.scrollTo(0, floor));

// As a picture it is scaled to fit. With the script, the boxes widen and the text keeps its size.
picture.removeAttribute("viewBox");
set(picture, {height: floor + FOOTER_HEIGHT});
showSearch(new URLSearchParams(location.search).get("s") ?? "");
followScroll();
