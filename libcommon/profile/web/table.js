// The table of functions, with the self and the total of each.

const ROWS_AT_ONCE = 200;

/** @typedef {Weights & {label: Label}} Row */

/**
 * A column sorts by its `value`: numbers downwards, and texts upwards.
 * @typedef {{key: string, title: string, value: (row: Row) => number | string,
 *     text: (row: Row) => string}} Column
 */

/** @param {Label} label @returns {boolean} */
function isFunction(label) {
    return !["task", "missing", "merged"].includes(label.kind);
}

/**
 * The functions in a downward box. Recursion counts once.
 * @param {Box} scope @returns {Row[]}
 */
function rowsOf(scope) {
    if (scope.label === rootLabel) {
        return labels.filter(isFunction).map(label => {
            const {self, total, selfBefore, totalBefore} = label;

            return {label, self, total, selfBefore, totalBefore};
        });
    }

    /**
     * `outermost` is the last call that went into the total.
     * @type {Map<Label, Row & {outermost?: Call}>}
     */
    const rows = new Map();

    /**
     * The current stack, as far as it is in the scope.
     * @type {Call[]}
     */
    const stack = [];

    for (const top of scope.calls) {
        stack.length = 0;
        walk([top], call => {
            const {label, depth} = call;
            const row = rows.get(label) ??
                {label, self: 0, total: 0, selfBefore: 0, totalBefore: 0};
            const {outermost} = row;

            stack[depth] = call;
            row.self += call.self;
            row.selfBefore += call.selfBefore;
            if (!outermost || outermost.depth >= depth || stack[outermost.depth] !== outermost) {
                row.total += call.total;
                row.totalBefore += call.totalBefore;
                row.outermost = call;
            }
            rows.set(label, row);
            return true;
        });
    }
    return Array.from(rows.values())
                .filter(row => isFunction(row.label) || row.label === mergedLabel);
}

/**
 * In points of a percentage.
 * @param {number} change @returns {string}
 */
function points(change) {
    return (change > 0 ? "+" : "") + (100 * change).toFixed(2);
}

/** @param {string} key @param {string} title @param {(row: Row) => number} value
 * @param {number} whole @returns {Column} */
function shareColumn(key, title, value, whole) {
    return {key, title, value, text: row => percent(value(row), whole)};
}

/** @param {string} key @param {string} title @param {(row: Row) => number} change
 * @returns {Column} */
function changeColumn(key, title, change) {
    return {key, title, value: row => Math.abs(change(row)), text: row => points(change(row))};
}

/** @param {string} key @param {string} title @param {(row: Row) => string} text
 * @returns {Column} */
function textColumn(key, title, text) {
    return {key, title, value: text, text};
}

/** @param {Box} scope @returns {Column[]} */
function columnsOf(scope) {
    const ofZoom = [
        shareColumn("zoom-self", "Self of zoom", selfOf, totalOf(scope)),
        shareColumn("zoom-total", "Total of zoom", totalOf, totalOf(scope)),
    ];
    const changes = [
        changeColumn("self-change", "Self change", row => growth(row.self, row.selfBefore)),
        changeColumn("total-change", "Total change", row => growth(row.total, row.totalBefore)),
    ];

    return [
        shareColumn("self", "Self", selfOf, totalOf(root)),
        shareColumn("total", "Total", totalOf, totalOf(root)),
        ...(compares ? changes : []),
        ...(scope.label === rootLabel ? [] : ofZoom),
        textColumn("function", "Function", row => row.label.name),
        textColumn("module", "Module", row => row.label.module),
    ];
}

/** @param {Row[]} rows @param {Column} column @param {boolean} isReversed @returns {Row[]} */
function sortRows(rows, column, isReversed) {
    return rows.sort((a, b) => {
        const [left, right] = [column.value(a), column.value(b)];
        const order = Number(left > right) - Number(left < right);

        return ((typeof left === "number") === isReversed ? order : -order) || b.total - a.total;
    });
}

/** @param {Column[]} columns @param {Column} sorted @param {boolean} isReversed @returns {void} */
function drawHeadings(columns, sorted, isReversed) {
    const focused = document.activeElement?.closest("th")?.className;

    byId("headings").replaceChildren();
    for (const column of columns) {
        const heading = addElement(byId("headings"), "th");
        const button = addElement(heading, "button", column.title);
        const isText = column.value === column.text;

        heading.className = column.key;
        button.dataset.sort = (column === sorted && !isReversed ? "-" : "") + column.key;
        if (column === sorted)
            heading.setAttribute("aria-sort", isText === isReversed ? "descending" : "ascending");
        if (column.key === focused)
            button.focus();
    }
}

/** @param {Row} row @param {Column[]} columns @returns {void} */
function drawRow(row, columns) {
    const line = addElement(byId("rows"), "tr");

    line.dataset.label = String(row.label.number);
    line.tabIndex = 0;

    for (const column of columns) {
        const text = column.text(row);
        const cell = addElement(line, "td", text);

        cell.className = column.key;
        if (text.endsWith("%") && column.value !== column.text)
            cell.style.backgroundSize = `${text} 100%`;
        if (column.key.endsWith("change") && Number(text))
            cell.classList.add(Number(text) > 0 ? "more" : "less");
    }
}

/**
 * `sort` is a column's key, after a "-" for the reverse order.
 * @param {Row[]} rows @param {Column[]} columns @param {string} sort @param {number} count
 * @param {Label | null} chosen is listed even when it comes after the first `count`
 * @returns {void}
 */
function drawTable(rows, columns, sort, count, chosen) {
    const isReversed = sort.startsWith("-");
    const sorted = columns.find(({key}) => key === sort.slice(Number(isReversed))) ??
                   columns[compares ? 2 : 0];

    drawHeadings(columns, sorted, isReversed);
    byId("rows").replaceChildren();
    sortRows(rows, sorted, isReversed).forEach((row, i) => {
        if (i < count || row.label === chosen)
            drawRow(row, columns);
    });

    byId("more").hidden = rows.length <= count;
    byId("more").textContent = `Show more of the ${rows.length.toLocaleString("en")} functions`;
}

/** @param {Label | null} chosen @returns {void} */
function markRows(chosen) {
    for (const line of Array.from(byId("rows").querySelectorAll("tr")))
        line.classList.toggle("chosen", line.dataset.label === String(chosen?.number));
}

