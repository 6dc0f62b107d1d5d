#!/usr/bin/env node
// Prints the share that a page's own scripts find for each search. Usage: page_shares.js PAGE QUERY...
"use strict";

const fs = require("fs"), vm = require("vm");
const [page, ...queries] = process.argv.slice(2);
const html = fs.readFileSync(page, "utf8");
const textContent = /<pre id="profile" hidden>([^<]*)</.exec(html)[1];
const scripts = vm.createContext({document: {getElementById: () => ({textContent})}, queries, console});

// What follows that comment needs a browser.
vm.runInContext(html.slice(html.indexOf("<script>") + 8, html.indexOf("// The page's state")) + `
    for (const query of queries)
        console.log(search(query) || matchedShare(matchedInAll(), root.total));`, scripts);
