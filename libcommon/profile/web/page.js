// The page's state, which lives in its URL, and what changes it.

/**
 * The flame graph shows the `callees` of one function, or of all, and is zoomed to `zoom`. The
 * table and the inverse show what is in that zoom, unless the inverse shows one function's
 * `callers`. Functions are labels' numbers, zooms are paths of them, and "" is the default.
 */
const DEFAULTS = {
    view: "", callees: "", zoom: "", callers: "", inverseZoom: "",
    function: "", search: "", sort: "", widths: "",
};

/** @typedef {typeof DEFAULTS} State */

const VIEWS = ["", "inverse", "table"];
const HOW_TO_READ = [
    "Each function stands on its caller.",
    "The top row is where the samples fell. Below each function are its callers.",
    "Self is the share in a function itself, and Total adds what it called.",
];
const UNZOOMED = {callees: "", zoom: "", callers: "", inverseZoom: ""};

const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const widthsField = /** @type {HTMLInputElement} */ (byId("widths"));

let state = DEFAULTS;
let rowCount = ROWS_AT_ONCE;
let searchFault = "";

/** The top of the flame graph's tree, and the box that it is zoomed to. */
let flameTop = calleesOf(rootLabel), scope = flameTop;

/**
 * The top of the inverse, once it has been needed.
 * @type {Box | null}
 */
let inverseTop = null;

/** The box that fills the current view, and the one that the keys move. */
let zoomed = scope, cursor = scope;

/** @param {string} number @returns {Label | null} */
function labelNumbered(number) {
    return /^[1-9]\d*$/.test(number) ? labels[Number(number)] ?? null : null;
}

/** @returns {State} */
function stateInUrl() {
    const given = new URLSearchParams(location.hash.slice(1));
    const read = {...DEFAULTS};

    for (const key of /** @type {(keyof State)[]} */ (Object.keys(read)))
        read[key] = given.get(key) ?? "";
    return {...read, view: VIEWS.includes(read.view) ? read.view : ""};
}

/** @param {Partial<State>} change @param {boolean} isStep whether Back undoes it @returns {void} */
function go(change, isStep = true) {
    const next = {...state, ...change};
    const url = "#" + new URLSearchParams(Object.entries(next).filter(([, value]) => value));

    if (url !== (location.hash || "#"))
        history[isStep ? "pushState" : "replaceState"](null, "", url);
    show(next);
}

// Drawing

/** @returns {string} */
function searchResult() {
    const count = labels.filter(label => label.matches).length;

    if (searchFault || !state.search.trim())
        return searchFault;
    if (!count && !lightest.label)
        return "No function matches";

    const ofZoom = `, ${matchedShare(matchedIn(zoomed), totalOf(zoomed))} of the zoom`;

    return `${count} ${count === 1 ? "match" : "matches"}: ` +
           `${matchedShare(matchedInAll(), totalOf(root))} of all` +
           (totalOf(zoomed) < totalOf(root) ? ofZoom : "");
}

/** @returns {string} */
function describeZoom() {
    const isInverse = state.view === "inverse";
    const callers = isInverse && labelNumbered(state.callers);
    const preposition = zoomed.depth > 1 || callers ? "through" : "ending in";
    const steps = [
        callers && `callers of ${callers.name}`,
        !callers && flameTop.label !== rootLabel && `callees of ${flameTop.label.name}`,
        !callers && scope.parent && `zoomed to ${scope.label.name}`,
        isInverse && zoomed.parent && `${preposition} ${zoomed.label.name}`,
    ].filter(Boolean);
    const share = percent(totalOf(zoomed), totalOf(root));

    return steps.length ? `${share} of all: ${steps.join(", ")}` : "";
}

/** @returns {void} */
function drawControls() {
    Array.from(byId("views").children).forEach((button, i) => {
        button.setAttribute("aria-pressed", String(VIEWS[i] === state.view));
    });

    if (searchField.value !== state.search)
        searchField.value = state.search;
    searchField.setAttribute("aria-invalid", String(searchFault !== ""));
    widthsField.checked = showsBefore;

    byId("result").textContent = searchResult();
    byId("zoom").textContent = describeZoom() || HOW_TO_READ[VIEWS.indexOf(state.view)];
    byId("legend").hidden = state.view === "table";
    byId("unzoom").hidden = !describeZoom();
}

/** @returns {void} */
function drawView() {
    byId("graph").hidden = state.view === "table";
    byId("table").hidden = state.view !== "table";

    if (state.view === "table") {
        const rows = rowsOf(scope).filter(row => row.label.matches || !state.search.trim());

        drawTable(rows, columnsOf(scope), state.sort, rowCount, labelNumbered(state.function));
    } else {
        drawGraph(zoomed);
    }
}

/** @returns {void} */
function showChosen() {
    const chosen = labelNumbered(state.function);
    const isAtCursor = state.view !== "table" && cursor.label === chosen;

    markTiles(isAtCursor ? cursor : null, chosen);
    markRows(chosen);
    showDetails(chosen, isAtCursor ? boxFigures(cursor, zoomed) : "");
}

/**
 * Does only the work that the change needs.
 * @param {State} next @param {boolean} isFirst @returns {void}
 */
function show(next, isFirst = false) {
    const last = state;

    /** @param {(keyof State)[]} keys @returns {boolean} */
    const changed = (...keys) => isFirst || keys.some(key => last[key] !== next[key]);
    const hasMoved = changed("view", "callees", "zoom", "callers", "inverseZoom", "widths");

    state = next;
    showsBefore = compares && state.widths === "before";

    if (changed("search", "widths"))
        searchFault = search(state.search);
    if (changed("callees"))
        flameTop = calleesOf(labelNumbered(state.callees) ?? rootLabel);
    if (changed("callees", "zoom", "callers"))
        inverseTop = null;

    zoomed = scope = boxAt(flameTop, state.zoom);
    if (state.view === "inverse") {
        const callee = labelNumbered(state.callers);

        inverseTop ??= callee ? callersOf(callee) : inverseOf(scope);
        zoomed = boxAt(inverseTop, state.inverseZoom);
    }

    drawControls();
    if (hasMoved || changed("search", "sort")) {
        rowCount = ROWS_AT_ONCE;
        drawView();
    }
    if (hasMoved)
        cursor = zoomed;
    showChosen();

    if (state.view === "table" && (hasMoved || changed("search", "sort")))
        byId("view").scrollTop = 0;
    if (state.view === "table" && hasMoved)
        byId("rows").querySelector(".chosen")?.scrollIntoView({block: "center"});
    else if (hasMoved)
        scrollToBox(zoomed);
}

// The pointer

/** @param {Box} box @returns {void} */
function zoomTo(box) {
    const path = pathOf(box);

    cursor = box;
    go({
        ...(box.isUpward ? {inverseZoom: path} : {zoom: path, callers: "", inverseZoom: ""}),
        function: box.label.number ? String(box.label.number) : "",
    });
}

/** @param {Event} event @returns {HTMLElement} */
function targetOf(event) {
    return /** @type {HTMLElement} */ (event.target);
}

/** @param {string} id @param {(event: Event) => unknown} action @returns {void} */
function onClick(id, action) {
    byId(id).addEventListener("click", action);
}

Array.from(byId("views").children).forEach((button, i) => {
    button.addEventListener("click", () => go({view: VIEWS[i]}));
});

onClick("graph", event => {
    const tile = tiles.get(targetOf(event));

    if (tile)
        zoomTo(boxOfTile(tile));
});

byId("graph").addEventListener("mouseleave", showChosen);
byId("graph").addEventListener("mouseover", event => {
    const tile = tiles.get(targetOf(event));
    const box = tile && boxOfTile(tile);

    if (box)
        showDetails(box.label, boxFigures(box, zoomed));
    else
        showChosen();
});

onClick("headings", event => go({sort: targetOf(event).dataset.sort ?? state.sort}));
onClick("unzoom", () => go(UNZOOMED));
onClick("callers", () => go({...UNZOOMED, view: "inverse", callers: state.function}));
onClick("callees", () => go({...UNZOOMED, view: "", callees: state.function}));
onClick("in-graph", () => go({...UNZOOMED, view: "", search: exactSearch()}));
onClick("in-table", () => go({...UNZOOMED, view: "table", search: ""}));
onClick("widths", () => go({widths: widthsField.checked ? "before" : ""}));
onClick("copy", () => copyLabel(labelNumbered(state.function) ?? rootLabel));
onClick("expand", () => {
    byId("expand").setAttribute("aria-pressed", String(document.body.classList.toggle("expanded")));
});
onClick("more", () => {
    rowCount *= 3;
    drawView();
    showChosen();
});

byId("rows").addEventListener("focusin", event => {
    go({function: targetOf(event).dataset.label ?? ""}, false);
});
byId("rows").addEventListener("dblclick", () => byId("callers").click());

/**
 * A search that finds just the chosen function's name.
 * @returns {string}
 */
function exactSearch() {
    const name = labelNumbered(state.function)?.name ?? "";
    const isEnough = labels.every(label => label.name === name || !matcher(name)(label.name));

    return isEnough ? name : `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
}

// The keyboard

/** Typing is one step of the history, however many keys it takes. */
let isTyping = false;

searchField.addEventListener("blur", () => isTyping = false);
searchField.addEventListener("input", () => {
    go({search: searchField.value}, !isTyping);
    isTyping = true;
});

/** @param {string} key @returns {boolean} whether it was used */
function pressInGraph(key) {
    if (key.startsWith("Arrow")) {
        cursor = neighbour(cursor, key) ?? cursor;
        go({function: String(cursor.label.number)}, false);
        markTiles(cursor, cursor.label);
        showDetails(cursor.label, boxFigures(cursor, zoomed));
        byId("graph").querySelector(".cursor")?.scrollIntoView({block: "nearest"});
    } else if (key === "Enter" || key === "Backspace") {
        zoomTo(key === "Enter" ? cursor : zoomed.parent ?? zoomed);
    } else {
        return false;
    }
    return true;
}

/** @param {string} key @returns {boolean} whether it was used */
function pressInTable(key) {
    const row = byId("rows").querySelector(".chosen");
    const below = row ? row.nextElementSibling : byId("rows").firstElementChild;
    const next = key === "ArrowDown" ? below : key === "ArrowUp" && row?.previousElementSibling;

    if (next instanceof HTMLElement)
        next.focus();
    else if (key === "Enter" && row)
        byId("callers").click();
    return Boolean(next) || key === "Enter";
}

/** @param {KeyboardEvent} event @returns {boolean} whether it was used */
function press(event) {
    const {key} = event;

    if (key === "Escape") {
        go(state.search ? {search: ""} : {...UNZOOMED, function: ""});
        byId("view").focus();
    } else if (event.target === searchField) {
        if (key === "Enter")
            byId("view").focus();
        return key === "Enter";
    } else if (key === "/") {
        searchField.focus();
        searchField.select();
    } else if (["1", "2", "3"].includes(key)) {
        go({view: VIEWS[Number(key) - 1]});
        byId("view").focus();
    } else if (key === "Enter" && targetOf(event).matches("button, summary, input")) {
        return false;
    } else {
        return state.view === "table" ? pressInTable(key) : pressInGraph(key);
    }
    return true;
}

// The start

document.body.classList.toggle("empty", !root.total && !root.totalBefore);
byId("choose-widths").hidden = !compares;

if (root.total || root.totalBefore) {
    window.addEventListener("hashchange", () => {
        isTyping = false;
        show(stateInUrl());
    });
    window.addEventListener("resize", () => {
        drawView();
        showChosen();
    });
    window.addEventListener("keydown", event => {
        if (!event.ctrlKey && !event.metaKey && !event.altKey && press(event))
            event.preventDefault();
    });

    drawLegend();
    explainMerging();
    show(stateInUrl(), true);
} else {
    byId("about").toggleAttribute("open", true);
}
