// The trees that the page draws. Each regroups the calls of profile.js, one level at a time as it
// is asked for, since a whole inverse can be many times the size of the profile.

/**
 * A box stands for several calls. A downward box continues with their callees. An upward box
 * continues with their callers, and weighs what the stacks that end in `leaves` weigh. `lost` is
 * the part of its weight that lies in merged calls, and cannot be followed. `step` names the box in
 * a URL.
 * @typedef {Weights & {label: Label, step: string, parent: Box | null, depth: number,
 *     isUpward: boolean, calls: Call[], leaves: Call[], lost: number, lostBefore: number,
 *     children: Box[] | null}} Box
 */

/** @param {Label} label @param {Box | null} parent @param {boolean} isUpward @returns {Box} */
function newBox(label, parent, isUpward) {
    return {
        label, step: String(label.number), parent, depth: parent ? parent.depth + 1 : 0, isUpward,
        calls: [], leaves: [],
        self: 0, total: 0, selfBefore: 0, totalBefore: 0, lost: 0, lostBefore: 0, children: null,
    };
}

/** @param {Box} box @param {Call} call @returns {void} */
function addCall(box, call) {
    box.calls.push(call);
    box.self += call.self;
    box.total += call.total;
    box.selfBefore += call.selfBefore;
    box.totalBefore += call.totalBefore;
}

/** @param {Box} box @param {Call} call @param {Call} leaf @returns {void} */
function addStack(box, call, leaf) {
    box.calls.push(call);
    box.leaves.push(leaf);
    box.total += leaf.self;
    box.totalBefore += leaf.selfBefore;
}

/**
 * Raises a box to its true weight.
 * @param {Box} box @param {number} total @param {number} before @returns {Box}
 */
function makeExact(box, total, before) {
    box.lost = total - box.total;
    box.lostBefore = before - box.totalBefore;
    box.total = total;
    box.totalBefore = before;
    return box;
}

/** @param {Map<Label, Box>} children @param {Box} parent @param {Label} label @returns {Box} */
function childFor(children, parent, label) {
    const child = children.get(label) ?? newBox(label, parent, parent.isUpward);

    children.set(label, child);
    return child;
}

/**
 * A flame graph is in the order of the names, and its inverse has the heaviest first.
 * @param {Box} box @param {Map<Label, Box>} children @returns {Box[]}
 */
function adopt(box, children) {
    if (box.label !== mergedLabel && (box.lost > 0 || box.lostBefore > 0)) {
        const merged = childFor(children, box, mergedLabel);

        makeExact(merged, merged.total + box.lost, merged.totalBefore + box.lostBefore);
    }

    box.children = Array.from(children.values()).sort((a, b) =>
        (box.isUpward && b.total - a.total) ||
        Number(a.label.name > b.label.name) - Number(a.label.name < b.label.name));
    return box.children;
}

/** @param {Box} box @returns {Box[]} */
function childrenOf(box) {
    if (box.children)
        return box.children;

    /** @type {Map<Label, Box>} */
    const children = new Map();

    box.calls.forEach((call, i) => {
        if (!box.isUpward)
            call.children.forEach(child => addCall(childFor(children, box, child.label), child));
        else if (call.parent && call.parent !== root)
            addStack(childFor(children, box, call.parent.label), call.parent, box.leaves[i]);
    });
    return adopt(box, children);
}

/**
 * Visits each call under these, callers first. `visit` says whether to go on to its callees.
 * @param {Call[]} tops @param {(call: Call) => boolean} visit @returns {void}
 */
function walk(tops, visit) {
    const pending = tops.slice();

    for (let call = pending.pop(); call; call = pending.pop()) {
        if (visit(call))
            call.children.forEach(child => pending.push(child));
    }
}

/**
 * All that a function calls, from its outermost frame in each stack.
 * @param {Label} label @returns {Box}
 */
function calleesOf(label) {
    const box = newBox(label, null, false);

    walk([root], call => {
        if (call.label === label)
            addCall(box, call);
        return call.label !== label;
    });
    return makeExact(box, label.total, label.totalBefore);
}

/**
 * All that calls a function, from its innermost frame in each stack.
 * @param {Label} label @returns {Box}
 */
function callersOf(label) {
    const box = newBox(label, null, true);

    /**
     * The frame that counts, at each depth of the current stack.
     * @type {(Call | undefined)[]}
     */
    const frames = [];

    for (const call of calls) {
        const isCalled = call.label === label && call.parent?.label !== label;
        const frame = frames[call.depth] = isCalled ? call : frames[call.depth - 1];

        if (frame && (call.self || call.selfBefore))
            addStack(box, frame, call);
    }
    return makeExact(box, label.total, label.totalBefore);
}

/**
 * The stacks that pass through a downward box, from their innermost frames.
 * @param {Box} scope @returns {Box}
 */
function inverseOf(scope) {
    const box = newBox(rootLabel, null, true);
    const isWhole = scope.label === rootLabel;

    /** @type {Map<Label, Box>} */
    const children = new Map();

    walk(scope.calls, call => {
        if (call.self || call.selfBefore) {
            addStack(box, call, call);
            if (!isWhole || call.label !== mergedLabel)
                addStack(childFor(children, box, call.label), call, call);
        }
        return true;
    });

    // The labels know their own weights in the whole profile, even where their calls were merged.
    if (isWhole && lightest.call) {
        const named = labels.filter(label => label.self || label.selfBefore);

        for (const label of named)
            makeExact(childFor(children, box, label), label.self, label.selfBefore);
        box.total = named.reduce((sum, label) => sum + label.self, 0);
        box.totalBefore = named.reduce((sum, label) => sum + label.selfBefore, 0);
    }

    adopt(makeExact(box, scope.total, scope.totalBefore), children);
    return box;
}

/**
 * A box that holds just a run of a box's children, so that a zoom can widen them.
 * @param {Box} box @param {number} first @param {number} last @returns {Box}
 */
function groupOf(box, first, last) {
    const members = childrenOf(box).slice(first, last + 1);
    const label = {...mergedLabel, name: `${members.length} narrow boxes`};
    const group = newBox(label, box, box.isUpward);

    group.step = `${first}-${last}`;
    group.calls = members.flatMap(member => member.calls);
    group.leaves = members.flatMap(member => member.leaves);
    group.total = members.reduce((sum, member) => sum + member.total, 0);
    group.totalBefore = members.reduce((sum, member) => sum + member.totalBefore, 0);
    group.children =
        members.map(member => ({...member, parent: group, depth: group.depth + 1, children: null}));
    return group;
}

/**
 * The steps from the top of its tree down to a box.
 * @param {Box} box @returns {string}
 */
function pathOf(box) {
    const steps = [];

    for (let at = box; at.parent; at = at.parent)
        steps.push(at.step);
    return steps.reverse().join(".");
}

/**
 * Follows a path as far as it leads.
 * @param {Box} top @param {string} path @returns {Box}
 */
function boxAt(top, path) {
    let box = top;

    for (const step of path ? path.split(".") : []) {
        const run = /^(\d+)-(\d+)$/.exec(step);
        const child = run ? groupOf(box, Number(run[1]), Number(run[2]))
                          : childrenOf(box).find(known => known.step === step);

        if (!child)
            break;
        box = child;
    }
    return box;
}

/**
 * How much of a box's weight has a match somewhere in its stack.
 * @param {Box} box @returns {Matched}
 */
function matchedIn(box) {
    let least = 0, unmatched = 0;

    for (const leaf of box.leaves) {
        least += leaf.isUnderMatch ? selfOf(leaf) : 0;
        unmatched += leaf.isUnderMatch || leaf.label === mergedLabel ? 0 : selfOf(leaf);
    }
    for (const call of box.isUpward ? [] : box.calls) {
        least += call.matched;
        unmatched += totalOf(call) - call.matched - call.unsure;
    }
    return {least: box.label.matches ? totalOf(box) : least, most: totalOf(box) - unmatched};
}

/**
 * Whether a match is this box, or lies beyond it.
 * @param {Box} box @returns {boolean}
 */
function leadsToMatch(box) {
    return box.calls.some(call => box.isUpward ? call.isUnderMatch : call.isOverMatch);
}

