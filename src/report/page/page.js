// Shows the results that html.rs embeds. Only what is open is built, and text is never parsed as HTML.

/**
 * @typedef {number} TextIndex Into `Data.texts`.
 * @typedef {[id: string, status: string, ms: number, gist: TextIndex, rerun: TextIndex[], evidence: TextIndex | null,
 *   searched: TextIndex[]]} Row
 * @typedef {{folder: string, confidence: string, baseline: string}} Bug
 * @typedef {{label: string, kind: string, extent: string, blame: string, clue: string | null, bug: Bug | null,
 *   rows: Row[]}} Group
 * @typedef {[want: string, got: string, wrong: boolean]} Pixel
 * @typedef {{x: number, y: number, rows: Pixel[][]}} Picture
 * @typedef {{path: string, want: string, got: string, wrong: string, place: TextIndex | null,
 *   picture: TextIndex | null}} Mismatch
 * @typedef {[outcome: string, count: number, forbidden: boolean]} Count
 * @typedef {{message: TextIndex, place: TextIndex | null, mismatches: Mismatch[], histogram: Count[],
 *   notes: [string, TextIndex][], output: TextIndex, stack: TextIndex,
 *   sources: Source[]}} Evidence
 * @typedef {[file: TextIndex, text: TextIndex, lineNumbers: TextIndex]} Source
 * @typedef {{headline: string, green: boolean, facts: [string, string][], counts: [string, number][],
 *   problems: string[], sections: [title: string, groups: Group[]][], texts: string[]}} Data
 * @typedef {Node | string} Child
 */

const FIRST_BATCH = 20;
const LATER_BATCH = 200;
const OPEN_GROUPS = 3;

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const texts = data.texts;

/** What is shown. It is in the address, so that a view can be linked to. */
const view = { filter: "", status: "", open: "" };

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  Object.assign(view, ...Object.keys(view).map((key) => ({ [key]: address.get(key) ?? "" })));
}

/** This is no navigation, so nothing is built again under the pointer. @param {Partial<typeof view>} change */
function writeAddress(change) {
  const entries = Object.entries(Object.assign(view, change)).filter(([, value]) => value);
  const address = entries.map(([key, value]) => `${key}=${encodeURIComponent(value).replaceAll("%2F", "/")}`);
  history.replaceState(null, "", `#${address.join("&")}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} label @param {() => void} action */
function button(label, action, className = "") {
  const made = element("button", className, label);
  made.addEventListener("click", action);
  return made;
}

/** @param {Child[]} summary @param {() => Child[]} content @param {boolean} open */
function disclosure(summary, content, open, className = "") {
  const details = element("details", className, element("summary", "", ...summary));
  const fill = () => details.append(element("div", "", ...content()));
  details.open = open;
  if (open) fill();
  // A toggle event comes later than a click, and a quick Tab would miss the content.
  else details.firstChild?.addEventListener("click", fill, { once: true });
  return details;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => Child} show
 * @param {number} needed The index of an item that must be there at once.
 */
function inBatches(items, show, needed = 0) {
  let shown = 0;
  const more = button("", () => extend(LATER_BATCH));
  const list = element("div", "", more);
  /** @param {number} count */
  function extend(count) {
    more.before(...items.slice(shown, shown + count).map((item, index) => show(item, shown + index)));
    shown += count;
    more.textContent = `Show more (${items.length - shown} left)`;
    if (shown >= items.length) more.remove();
  }
  extend(Math.max(FIRST_BATCH, needed + 1));
  return list;
}

/** Text to paste elsewhere. @param {string} caption @param {string} text */
function copyable(caption, text) {
  const block = element("pre", "command", text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(block);
    // A page from a CI server over plain HTTP has no clipboard, but may still copy its selection.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copy.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
  });
  copy.ariaLive = "polite";
  copy.addEventListener("blur", () => copy.replaceChildren("Copy"));
  return element("div", "", element("div", "caption", element("span", "dim", caption), copy), block);
}

/** Only web addresses become links. @param {string} text @returns {Child[]} */
function linked(text) {
  return text.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;)])/).map((part, index) => {
    return index % 2 ? Object.assign(element("a", "", part), { href: part, rel: "noreferrer" }) : part;
  });
}

/** @param {[string, string][]} pairs */
function definitions(pairs) {
  const entries = pairs.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", ...linked(text))]);
  return element("dl", "", ...entries);
}

/** A value has one colour in both pictures, whatever its format. @param {Picture} picture */
function pictures({ x, y, rows }) {
  const values = [...new Set(rows.flat().flatMap((pixel) => [pixel[0], pixel[1]]))];
  /** @param {Pixel} pixel @param {0 | 1} side */
  const cell = (pixel, side) => {
    const made = element("td", pixel[2] ? "wrong" : "", pixel[side]);
    // A texel that is right has the same colour on both sides, even where a range was expected.
    const value = values.indexOf(pixel[pixel[2] ? side : 1]);
    made.style.background = `hsl(${(200 + value * 137.5) % 360} 65% 80%)`;
    return made;
  };
  /** @param {string} caption @param {0 | 1} side */
  const figure = (caption, side) => {
    const columns = ["", ...(rows[0] ?? []).map((_, column) => `x=${x + column}`)];
    const head = element("tr", "", ...columns.map((name) => element("th", "", name)));
    const body = rows.map((row, line) =>
      element("tr", "", element("th", "", `y=${y + line}`), ...row.map((pixel) => cell(pixel, side))),
    );
    return element("figure", "", element("figcaption", "", caption), element("table", "", head, ...body));
  };
  return element("div", "pictures", figure("expected", 0), figure("got", 1));
}

/** @param {Mismatch[]} mismatches */
function differences(mismatches) {
  const head = ["path", "expected", "got", "wrong", "check"].map((name) => element("th", "", name));
  const rows = mismatches.map(({ path, want, got, wrong, place }) => {
    const cells = [path, want, got, wrong, place === null ? "" : texts[place]];
    const classes = ["", "pass", "fail", "", "dim"];
    return element("tr", "", ...cells.map((text, column) => element("td", classes[column], text)));
  });
  const drawn = mismatches.flatMap(({ path, picture }) =>
    picture === null ? [] : [element("code", "dim", `around ${path}`), pictures(JSON.parse(texts[picture]))],
  );
  return [element("div", "wide", element("table", "", element("tr", "", ...head), ...rows)), ...drawn];
}

/** The bars are logarithmic, since the outcomes that matter are rare. @param {Count[]} counts */
function outcomes(counts) {
  const most = Math.log1p(Math.max(...counts.map(([, count]) => count)));
  const head = ["outcome", "instances", "log scale"].map((name) => element("th", "", name));
  const rows = counts.map(([outcome, count, forbidden]) => {
    const bar = element("div", "bar");
    bar.style.width = `${(12 * Math.log1p(count)) / most}rem`;
    const cells = [forbidden ? `${outcome} (forbidden)` : outcome, count.toLocaleString("en"), bar];
    return element("tr", forbidden ? "fail" : "", ...cells.map((cell) => element("td", "", cell)));
  });
  return element("div", "wide", element("table", "", element("tr", "", ...head), ...rows));
}

/** Templates leave many blank lines. A line from another file has no number. @param {Source} source */
function listing([file, text, lineNumbers]) {
  /** @type {number[]} */
  const numbers = JSON.parse(texts[lineNumbers]);
  const lines = texts[text].split("\n").flatMap((line, index) => {
    const made = element("span", "", `${line}\n`);
    made.dataset.line = String(numbers[index] || "");
    return line.trim() ? [made] : [];
  });
  return disclosure(["source ", element("code", "", texts[file])], () => [element("pre", "source", ...lines)], true);
}

/** @param {Evidence} evidence */
function showEvidence({ message, place, mismatches, histogram, notes, output, stack }) {
  const blocks = [message, place, output, stack].flatMap((text) => (text !== null && texts[text] ? [texts[text]] : []));
  return [
    ...(mismatches.length ? differences(mismatches) : []),
    ...(histogram.length ? [outcomes(histogram)] : []),
    ...blocks.map((text) => element("pre", "message", text)),
    definitions(notes.map(([label, text]) => [label, texts[text]])),
  ];
}

/** @param {Row} row @param {boolean} open @param {Child[]} more Of the summary. */
function showRow([id, status, ms, gist, rerun, evidence], open, more = []) {
  const summary = [
    element("b", status, status),
    element("code", "", id),
    ...more,
    element("span", "gist", texts[gist]),
  ];
  const content = () => {
    const lacking = ["pass", "compiled", "skip"].includes(status) ? [] : ["The evidence is in results.jsonl."];
    /** @type {Evidence | null} */
    const parsed = evidence === null ? null : JSON.parse(texts[evidence]);
    return [
      ...(parsed ? showEvidence(parsed) : lacking),
      copyable(`It took ${ms} ms. To run it again:`, rerun.map((part) => texts[part]).join(id)),
      ...(parsed?.sources ?? []).map(listing),
    ];
  };
  const row = disclosure(summary, content, open || id === view.open, id === view.open ? "linked" : "");
  // The keyboard clicks too. A toggle would also come from a row that the page has opened.
  row.firstChild?.addEventListener("click", () => {
    if (!row.open || view.open === id) writeAddress({ open: row.open ? "" : id });
  });
  return row;
}

/** @param {Bug} bug */
function showBug({ folder, confidence, baseline }) {
  const href = `./${folder.split("/").map(encodeURIComponent).join("/")}/README.md`;
  const link = Object.assign(element("a", "", "The bug report"), { href });
  return [element("p", "", link, `. Of its failures: ${confidence}.`), copyable("For a baseline:", baseline)];
}

/** @param {Group} group @param {Row[]} rows @param {boolean} open @param {boolean} openFirstRow */
function showGroup(group, rows, open, openFirstRow) {
  const blame = group.blame ? [element("span", "blame", `blame: ${group.blame}`)] : [];
  if (group.rows.length === 1 && group.label === rows[0][0]) {
    return element("div", "group", showRow(rows[0], openFirstRow, blame));
  }
  const extent = rows.length < group.rows.length ? `${rows.length} match, of ${group.rows.length}` : group.extent;
  const label = group.bug ? element("b", "", group.label) : element("code", "", ...linked(group.label));
  const summary = [label, element("span", "dim", extent), ...blame];
  if (group.kind) summary.unshift(element("b", group.kind, group.kind));
  if (group.clue) summary.push(element("span", "gist", group.clue));
  const linkedRow = rows.findIndex(([id]) => id === view.open);
  const content = () => [
    ...(group.bug ? showBug(group.bug) : []),
    inBatches(rows, (row, index) => showRow(row, openFirstRow && linkedRow < 0 && index === 0), linkedRow),
  ];
  return disclosure(summary, content, open || linkedRow >= 0, "group");
}

/** As in a selection, a glob also matches the ids below what it names. @param {string} glob */
function globPattern(glob) {
  /** @type {Record<string, string>} */
  const wild = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  /** @param {string} part @returns {string} */
  const translate = (part) =>
    part.replace(/\*\*\/?|\{[^{}]*\}|[^\w/]/g, (it) =>
      it.length > 1 && it[0] === "{"
        ? `(?:${it.slice(1, -1).split(",").map(translate).join("|")})`
        : (wild[it] ?? `\\${it}`),
    );
  return new RegExp(`^${translate(glob)}(?:/|$)`, "i");
}

/** @param {string} word In lower case. @returns {(row: Row, group: Group) => boolean} */
function wordTest(word) {
  if (data.counts.some(([status]) => status === word)) return (row) => row[1] === word;
  const inSegment = (/** @type {Row} */ row) => `/${row[0].toLowerCase()}/`.includes(`/${word}/`);
  // `size=3` is not `size=33`, unless there is no such value and the word may be half typed.
  const hasValue = (/** @type {Group} */ group) => group.rows.some(inSegment);
  if (/^[^/]+=[^/]+$/.test(word) && data.sections.some(([, groups]) => groups.some(hasValue))) return inSegment;
  const glob = /[*?]|\{.*\}/.test(word) ? globPattern(word) : null;
  /** @type {Map<string, boolean>} */
  const searched = new Map();
  /** Long texts are shared by many rows. @param {string} text */
  const has = (text) => searched.get(text) ?? searched.set(text, text.toLowerCase().includes(word)).get(text);
  return (row, group) =>
    glob?.test(row[0]) ||
    row[0].toLowerCase().includes(word) ||
    [group.label, ...[row[3], ...row[6]].map((text) => texts[text])].some(has);
}

/** Every word must match; `-word` must not. */
function matcher() {
  const words = view.filter
    .toLowerCase()
    .replace(/blame:\s*/g, "blame=")
    .split(/\s+/);
  const tests = words
    .filter((word) => word && word !== "-")
    .map((word) => ({ wanted: !word.startsWith("-"), test: wordTest(word.replace(/^-/, "")) }));
  return (/** @type {Row} */ row, /** @type {Group} */ group) =>
    (!view.status || row[1] === view.status) && tests.every(({ wanted, test }) => test(row, group) === wanted);
}

function showSections() {
  const matches = matcher();
  const isFiltered = view.filter.trim() !== "" || view.status !== "";
  const sections = data.sections.flatMap(([title, groups]) => {
    const found = groups
      .map((group) => ({ group, rows: group.rows.filter((row) => matches(row, group)) }))
      .filter(({ rows }) => rows.length);
    const count = found.reduce((sum, { rows }) => sum + rows.length, 0);
    const isUrgent = title === "Bugs" || title === "Unexpected";
    // An open group would push the next ones off the first screen.
    const alone = (isUrgent || isFiltered) && found.length === 1;
    const show = (/** @type {typeof found[0]} */ { group, rows }, /** @type {number} */ index) => {
      const open = alone || (isFiltered && index < OPEN_GROUPS && rows.length <= FIRST_BATCH);
      return showGroup(group, rows, open, alone && (title === "Unexpected" || count === 1));
    };
    const linkedGroup = found.findIndex(({ rows }) => rows.some(([id]) => id === view.open));
    const heading = element("h2", "", `${title} (${title === "Bugs" ? found.length : count})`);
    return count ? [element("section", "", heading, inBatches(found, show, linkedGroup))] : [];
  });
  return sections.length ? sections : [element("p", "dim", "No results match.")];
}

function showPage() {
  const results = element("main", "");
  const filter = Object.assign(element("input", ""), {
    type: "search",
    placeholder: "Filter: words, a glob, axis=value, blame=driver; -word excludes",
    ariaLabel: "Filter",
  });
  const counts = data.counts.map(([status, count]) =>
    button(`${count} ${status}`, () => change({ status: view.status === status ? "" : status }), status),
  );
  const refresh = () => {
    for (const count of counts) count.ariaPressed = String(count.className === view.status);
    results.replaceChildren(...showSections());
  };
  /** @param {Partial<typeof view>} changes */
  const change = (changes) => {
    writeAddress({ ...changes, open: "" });
    refresh();
  };
  const follow = () => {
    readAddress();
    filter.value = view.filter;
    refresh();
    results.querySelector(".linked")?.scrollIntoView();
  };
  filter.addEventListener("input", () => change({ filter: filter.value }));
  addEventListener("hashchange", follow);

  const bar = element("nav", "", filter, ...counts);
  const device = data.facts.filter(([name]) => ["device", "driver", "GPU generation"].includes(name));
  document.title = `vkassay: ${data.headline}`;
  document.body.replaceChildren(
    element("h1", data.green ? "pass" : "fail", data.headline),
    element("div", "dim", device.map(([, value]) => value).join(" · ")),
    inBatches(data.problems, (problem) => element("p", "problem", problem)),
    bar,
    results,
    ...(data.facts.length ? [element("h2", "", "The run"), definitions(data.facts)] : []),
  );
  // What is scrolled into view must stop below the bar, whose height depends on the width.
  const measure = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
  new ResizeObserver(measure).observe(bar);
  measure();
  follow();
}

showPage();
