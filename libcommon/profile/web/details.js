// The words of the page: the panel about one function, the legend, and what was merged.

/** @type {Object<string, string>} */
const EXPLANATIONS = {
    "[truncated]": "These stacks were cut, so their outer callers are unknown. " +
                   "“About this profile” says why.",
    "[gap]": "A frame may be missing here.",
    "[merged]": "Calls that were too light and too many to keep in this page.",
};

/** @param {number} weight @returns {string} */
function amount(weight) {
    /** @type {[number, string][]} */
    const scales = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
    const scale = unit === "ns" && scales.find(([size]) => weight >= size);

    if (scale)
        return `${(weight / scale[0]).toFixed(2)} ${scale[1]}`;
    return `${weight.toLocaleString("en")} ${weight === 1 && unit === "samples" ? "sample" : unit}`;
}

/**
 * A share of the whole profile, or of each of the two.
 * @param {number} after @param {number} before @returns {string}
 */
function shareOfAll(after, before) {
    if (!compares)
        return percent(after, root.total);
    return `${percent(before, root.totalBefore)} → ${percent(after, root.total)} ` +
           `(${points(growth(after, before))})`;
}

/** @param {Box} box @param {Box} zoomed @returns {string} */
function boxFigures(box, zoomed) {
    const isInZoom = totalOf(zoomed) < totalOf(root) && box.depth >= zoomed.depth;

    return `This box: ${amount(totalOf(box))}, ${shareOfAll(box.total, box.totalBefore)} of all` +
           (isInZoom ? `, ${percent(totalOf(box), totalOf(zoomed))} of the zoom` : "");
}

/** @param {Label} label @returns {string} */
function placeOf(label) {
    if (!isFunction(label))
        return label.kind === "task" ? (label === rootLabel ? "" : "A command or a thread.")
                                     : EXPLANATIONS[label.name] ?? "";

    return [
        label.path || label.module,
        label.line && `busiest line ${label.line}`,
        label.kind === "inlined" && "always inlined",
        label.hasNamesakes && "one of several functions with this short name",
    ].filter(Boolean).join(" · ");
}

/** @param {Label | null} label @param {string} figures of a box, if it is one @returns {void} */
function showDetails(label, figures) {
    byId("hint").hidden = label !== null;
    byId("about-function").hidden = label === null;
    if (!label)
        return;

    const everywhere = `Whole profile: self ${shareOfAll(label.self, label.selfBefore)}, ` +
                       `total ${shareOfAll(label.total, label.totalBefore)}`;

    byId("name").textContent = label.name;
    byId("whole-name").textContent = label.wholeName;
    byId("place").textContent = placeOf(label);
    byId("figures").textContent =
        [figures, isFunction(label) && everywhere].filter(Boolean).join(" · ");
    byId("actions").hidden = !isFunction(label);
    byId("copy").textContent = "Copy";
}

/** @param {Label} label @returns {Promise<void>} */
async function copyLabel(label) {
    const text = [label.wholeName || label.name, label.path, label.line].filter(Boolean).join("\n");

    try {
        await navigator.clipboard.writeText(text);
        byId("copy").textContent = "Copied";
    } catch {
        // Only a secure page has a clipboard.
        getSelection()?.selectAllChildren(byId("facts"));
        byId("copy").textContent = "Press Ctrl-C";
    }
}

/** @returns {void} */
function drawLegend() {
    /** @param {string} text @param {string} colour @param {string} kind @returns {void} */
    function add(text, colour, kind) {
        const entry = addElement(byId("legend"), "span");
        const swatch = addElement(entry, "i");

        swatch.className = kind;
        swatch.style.backgroundColor = colour;
        entry.append(text);
    }

    if (compares) {
        add("smaller share", changeColour(-1), "");
        add("same", changeColour(0), "");
        add("larger share", changeColour(1), "");
    }

    for (const kind of compares ? [] : ["user", "inlined", "kernel", "JIT"]) {
        const example = labels.find(label => label.kind === kind);

        if (example)
            add(kind, example.colour, "");
    }

    if (labels.some(label => label.kind === "missing"))
        add("cut stack", "#ccc", "missing");
}

/** @returns {void} */
function explainMerging() {
    const merged = calls.filter(call => call.label === mergedLabel)
                        .reduce((sum, call) => sum + call.total, 0);
    const sentences = [
        lightest.call && `To keep this page small, calls of less than ${amount(lightest.call)} ` +
            `are merged: ${percent(merged, root.total)} of the profile ends in a [merged] box. ` +
            "The table of the whole profile is exact.",
        lightest.label && `It leaves out functions of less than ${amount(lightest.label)}.`,
        lightest.wholeName > lightest.label &&
            `Functions of less than ${amount(lightest.wholeName)} have only their short names.`,
    ].filter(Boolean);

    byId("merging").textContent = sentences.join(" ");
    byId("merging").hidden = !sentences.length;
}

