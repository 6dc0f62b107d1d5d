// Draws a tree of boxes, and moves a cursor over them. A downward tree stands on its root, as a
// flame graph does, and an upward tree hangs from it.

const ROW_HEIGHT = 18, NARROWEST = 2, MOST_TILES = 8000;

// A tile of narrow boxes is full once it has this many, and is wide enough to click.
const FULL_COUNT = 100, FULL_WIDTH = 12;

/**
 * A box where it is drawn. A tile with `narrow` boxes stands for those children of `box`.
 * @typedef {{box: Box, depth: number, x: number, width: number, narrow: Box[]}} Tile
 */

/**
 * Those that are drawn.
 * @type {Map<Element, Tile>}
 */
const tiles = new Map();

/** @param {Element} parent @param {string} tag @param {string} text @returns {HTMLElement} */
function addElement(parent, tag, text = "") {
    const element = parent.appendChild(document.createElement(tag));

    element.textContent = text;
    return element;
}

/**
 * Neighbours that are too narrow to see share a tile, so that no hole looks like self time.
 * @param {Tile} parent @param {number} scale @param {number} narrowest @returns {Tile[]}
 */
function tileChildren({box, depth, x}, scale, narrowest) {
    /** @type {Tile[]} */
    const row = [];

    for (const child of childrenOf(box).filter(totalOf)) {
        const width = totalOf(child) * scale;
        const last = row[row.length - 1];

        if (width >= narrowest) {
            row.push({box: child, depth: depth + 1, x, width, narrow: []});
        } else if (last?.narrow.length &&
                   (last.narrow.length < FULL_COUNT || last.width < FULL_WIDTH)) {
            last.width += width;
            last.narrow.push(child);
        } else {
            row.push({box, depth: depth + 1, x, width, narrow: [child]});
        }
        x += width;
    }
    return row.filter(tile => tile.width >= 1 || tile.narrow.some(leadsToMatch));
}

/** @param {Box} zoomed @param {number} width @param {number} narrowest @returns {Tile[]} */
function layOut(zoomed, width, narrowest) {
    /** @type {Tile[]} */
    const laid = [];

    for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
        laid.push({box, depth: box.depth, x: 0, width, narrow: []});
    laid.reverse();

    for (let i = zoomed.depth; i < laid.length; i++) {
        if (laid.length > MOST_TILES && narrowest < width / 8)
            return layOut(zoomed, width, 2 * narrowest);
        if (!laid[i].narrow.length)
            laid.push(...tileChildren(laid[i], width / (totalOf(zoomed) || 1), narrowest));
    }
    return laid;
}

/** @param {Tile} tile @returns {Box} */
function boxOfTile({box, narrow}) {
    if (narrow.length < 2)
        return narrow[0] ?? box;

    const children = childrenOf(box);

    return groupOf(box, children.indexOf(narrow[0]), children.indexOf(narrow[narrow.length - 1]));
}

/** @param {Tile} tile @param {Box} zoomed @returns {HTMLElement} */
function drawTile(tile, zoomed) {
    const {box, narrow} = tile;
    const element = document.createElement("div");

    element.style.left = tile.x + "px";
    element.style.width = Math.max(tile.width, 1) + "px";
    element.style[box.isUpward ? "top" : "bottom"] = tile.depth * ROW_HEIGHT + "px";

    if (narrow.length) {
        element.className = narrow.some(leadsToMatch) ? "narrow match" : "narrow";
        element.textContent = tile.width > 9 * CHARACTER_WIDTH ? `${narrow.length} more` : "";
        return element;
    }

    element.textContent = caption(box.label, tile.width - 2);
    element.className = box.label.kind;
    element.style.backgroundColor = colourOf(box);
    element.classList.toggle("match", box.label.matches);
    element.classList.toggle("cut", !box.isUpward && box.calls.every(call => call.isCut));
    element.classList.toggle("outside", box.depth < zoomed.depth);
    return element;
}

/** @param {Box} zoomed @returns {void} */
function drawGraph(zoomed) {
    const graph = byId("graph");
    const laid = layOut(zoomed, graph.clientWidth, NARROWEST);
    const drawn = document.createDocumentFragment();

    tiles.clear();
    for (const tile of laid)
        tiles.set(drawn.appendChild(drawTile(tile, zoomed)), tile);

    graph.replaceChildren(drawn);
    graph.classList.toggle("hangs", zoomed.isUpward);
    graph.style.height = (laid[laid.length - 1].depth + 1) * ROW_HEIGHT + "px";
}

/**
 * Scrolls so that a box is near the edge that its tree grows from.
 * @param {Box} box @returns {void}
 */
function scrollToBox(box) {
    const view = byId("view");
    const distance = Math.max(box.depth - 3, 0) * ROW_HEIGHT;

    view.scrollTop = box.isUpward ? distance : view.scrollHeight - view.clientHeight - distance;
}

/**
 * Outlines the cursor, and every box of the chosen function.
 * @param {Box | null} cursor @param {Label | null} chosen @returns {void}
 */
function markTiles(cursor, chosen) {
    for (const [element, {box, narrow}] of tiles) {
        element.classList.toggle("cursor", (narrow.length ? narrow : [box]).some(b => b === cursor));
        element.classList.toggle("chosen", !narrow.length && box.label === chosen);
    }
}

/**
 * The box that an arrow key leads to, if any.
 * @param {Box} from @param {string} key @returns {Box | undefined}
 */
function neighbour(from, key) {
    /** @param {number} depth @returns {Box[]} */
    const rowAt = depth => Array.from(tiles.values())
        .filter(tile => tile.depth === depth)
        .flatMap(tile => tile.narrow.length ? tile.narrow : [tile.box]);

    if (key === "ArrowLeft" || key === "ArrowRight") {
        const row = rowAt(from.depth);

        return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    }
    if (key === (from.isUpward ? "ArrowUp" : "ArrowDown"))
        return from.parent ?? undefined;
    return rowAt(from.depth + 1).filter(box => box.parent === from)
                                .sort((a, b) => totalOf(b) - totalOf(a))[0];
}

