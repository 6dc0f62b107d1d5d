// @ts-check
// What the SVG and the page share: the profile that flame_boxes.c wrote, searching it, and the
// words and colours of a box. Names only ever reach the document through textContent.
"use strict";

const CHARACTER_WIDTH = 7.3;

/** @typedef {{self: number, total: number, selfBefore: number, totalBefore: number}} Weights */

/**
 * A function, a command or a mark such as [truncated], with its weights in the whole profile.
 * @typedef {Weights & {number: number, kind: string, colour: string, name: string,
 *     scopeLength: number, module: string, path: string, line: string, hasNamesakes: boolean,
 *     wholeName: string, matches: boolean}} Label
 */

/**
 * A node of the call tree. The last four fields are set by search().
 * @typedef {Weights & {label: Label, parent: Call | null, depth: number, children: Call[],
 *     isCut: boolean, isUnderMatch: boolean, isOverMatch: boolean, matched: number,
 *     unsure: number}} Call
 */

/**
 * The least and the most that matches. They differ where calls were merged.
 * @typedef {{least: number, most: number}} Matched
 */

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} line @param {number} number @returns {Label} */
function readLabel(line, number) {
    const [kind, colour, scope, own, self, total, selfBefore, totalBefore, module = "", path = "",
           source = "", lineNumber = "0", namesakes = "0", wholeName = ""] = line.split("\t");

    return {
        number, kind, colour, name: scope + own, scopeLength: scope.length,
        self: Number(self), total: Number(total),
        selfBefore: Number(selfBefore), totalBefore: Number(totalBefore),
        module, path, line: lineNumber === "0" ? source : `${source}:${lineNumber}`,
        hasNamesakes: namesakes === "1", wholeName, matches: false,
    };
}

/** @param {string[]} lines @param {Label[]} known @returns {Call[]} */
function readCalls(lines, known) {
    /** @type {Call[]} */
    const path = [];

    return lines.map(line => {
        const [depth, label, self, total, selfBefore = 0, totalBefore = 0] =
            line.split("\t").map(Number);
        const parent = depth ? path[depth - 1] : null;

        path[depth] = {
            label: known[label], parent, depth, children: [],
            isCut: parent?.isCut || known[label].name === "[truncated]",
            self, total, selfBefore, totalBefore,
            isUnderMatch: false, isOverMatch: false, matched: 0, unsure: 0,
        };
        parent?.children.push(path[depth]);
        return path[depth];
    });
}

/**
 * A call comes before those that it makes. What weighs less than `lightest` was left out.
 * @returns {{compares: boolean, unit: string, labels: Label[], calls: Call[],
 *     lightest: {call: number, label: number, wholeName: number}}}
 */
function readProfile() {
    const lines = (byId("profile").textContent ?? "").split("\n");
    const gap = lines.indexOf("");
    const [sides, unit, call, label, wholeName] = lines[0].split("\t");
    const known = lines.slice(1, gap).map(readLabel);

    return {
        compares: sides === "2", unit, labels: known, calls: readCalls(lines.slice(gap + 1), known),
        lightest: {call: Number(call), label: Number(label), wholeName: Number(wholeName)},
    };
}

const {compares, unit, labels, calls, lightest} = readProfile();
const [mergedLabel, rootLabel] = labels;
const root = calls[0];

/** In a comparison, whether widths and shares are the earlier profile's. */
let showsBefore = false;

/** @param {Weights} weights @returns {number} */
function totalOf(weights) {
    return showsBefore ? weights.totalBefore : weights.total;
}

/** @param {Weights} weights @returns {number} */
function selfOf(weights) {
    return showsBefore ? weights.selfBefore : weights.self;
}

/** @param {number} weight @param {number} whole @returns {string} */
function percent(weight, whole) {
    return (100 * weight / (whole || 1)).toFixed(2) + "%";
}

/**
 * How a share of its own profile grew.
 * @param {number} after @param {number} before @returns {number}
 */
function growth(after, before) {
    return after / (root.total || 1) - before / (root.totalBefore || 1);
}

const largestChange = calls.reduce(
    (largest, call) => Math.max(largest, Math.abs(growth(call.total, call.totalBefore))), 0.01);

/** @param {number} change from -1 to 1 @returns {string} */
function changeColour(change) {
    const size = Math.min(Math.abs(change), 1);
    const strength = size * (2 - size);

    return `hsl(${change > 0 ? 4 : 215},${Math.min(400 * strength, 85)}%,${90 - 26 * strength}%)`;
}

/** @param {Weights & {label: Label}} box @returns {string} */
function colourOf(box) {
    return compares ? changeColour(growth(box.total, box.totalBefore) / largestChange)
                    : box.label.colour;
}

/**
 * As much of a name as fits. Its namespace goes first.
 * @param {Label} label @param {number} width @returns {string}
 */
function caption({name, scopeLength}, width) {
    const room = Math.floor((width - 4) / CHARACTER_WIDTH);
    const own = name.slice(scopeLength);

    if (name.length <= room)
        return name;
    if (room < 3)
        return "";
    if (own.length + 2 <= room)
        return ".." + name.slice(2 - room);
    return own.length <= room ? own : own.slice(0, room - 2) + "..";
}

/**
 * Text matches in any case. Between slashes it is a pattern, which throws if it is invalid.
 * @param {string} query @returns {(name: string) => boolean}
 */
function matcher(query) {
    const pattern = /^\/(.+)\/(i?)$/.exec(query);
    const text = query.toLowerCase();

    if (pattern) {
        const expression = new RegExp(pattern[1], pattern[2]);

        return name => expression.test(name);
    }
    return name => text !== "" && name.toLowerCase().includes(text);
}

/**
 * A sample counts once, however many of its frames match.
 * @returns {void}
 */
function weighMatches() {
    for (const call of calls) {
        call.isUnderMatch = call.label.matches || (call.parent?.isUnderMatch ?? false);
        call.isOverMatch = call.label.matches;
        call.matched = call.isUnderMatch ? totalOf(call) : 0;
        call.unsure = call.label === mergedLabel && !call.isUnderMatch ? totalOf(call) : 0;
    }

    for (let i = calls.length - 1; i > 0; i--) {
        const {parent, isOverMatch, matched, unsure} = calls[i];

        if (parent && isOverMatch)
            parent.isOverMatch = true;
        if (parent && !parent.isUnderMatch) {
            parent.matched += matched;
            parent.unsure += unsure;
        }
    }
}

/**
 * Marks what matches.
 * @param {string} query @returns {string} what is wrong with it, or ""
 */
function search(query) {
    let matches = matcher("");
    let fault = "";

    try {
        matches = matcher(query.trim());
    } catch (error) {
        fault = "Invalid pattern: " + String(error).replace(/^.*: /, "");
    }

    for (const label of labels)
        label.matches = label !== rootLabel && label !== mergedLabel && matches(label.name);
    weighMatches();
    return fault;
}

/**
 * The labels' own totals are exact, and narrow what the merged calls leave open.
 * @returns {Matched}
 */
function matchedInAll() {
    const totals = labels.filter(label => label.matches).map(totalOf);
    const sum = lightest.label ? Infinity : totals.reduce((a, b) => a + b, 0);

    return {
        least: totals.reduce((a, b) => Math.max(a, b), root.matched),
        most: Math.min(root.matched + root.unsure, sum),
    };
}

/** @param {Matched} matched @param {number} whole @returns {string} */
function matchedShare({least, most}, whole) {
    const [from, to] = [percent(least, whole), percent(most, whole)];

    return from === to ? from : `${from} to ${to}`;
}

