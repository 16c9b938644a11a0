// Shows the results that html.rs embeds. Only what is open is built, and text is never parsed as HTML.

/**
 * @typedef {number} TextIndex Into `Data.texts`.
 * @typedef {[id: string, status: string, ms: number, gist: TextIndex, rerun: TextIndex[], evidence: TextIndex | null]} Row
 * @typedef {{label: string, kind: string, extent: string, rows: Row[]}} Group
 * @typedef {[want: string, got: string, wrong: boolean]} Pixel
 * @typedef {{x: number, y: number, rows: Pixel[][]}} Picture
 * @typedef {{path: string, want: string, got: string, wrong: string, place: TextIndex | null,
 *   picture: TextIndex | null}} Mismatch
 * @typedef {[outcome: string, count: number, forbidden: boolean]} Count
 * @typedef {{message: TextIndex, place: TextIndex | null, mismatches: Mismatch[], histogram: Count[],
 *   notes: [string, TextIndex][], output: TextIndex, stack: TextIndex,
 *   sources: [file: TextIndex, text: TextIndex][]}} Evidence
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
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => Child} show
 */
function inBatches(items, show) {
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
  extend(FIRST_BATCH);
  return list;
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
    picture === null ? [] : [element("code", "dim", `round ${path}`), pictures(JSON.parse(texts[picture]))],
  );
  return [element("table", "", element("tr", "", ...head), ...rows), ...drawn];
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
  return element("table", "", element("tr", "", ...head), ...rows);
}

/** @param {Evidence} evidence */
function showEvidence({ message, place, mismatches, histogram, notes, output, stack, sources }) {
  const blocks = [message, place, output, stack].flatMap((text) => (text !== null && texts[text] ? [texts[text]] : []));
  const listings = sources.map(([file, text]) => {
    const lines = () => texts[text].split(/^/m).map((line) => element("span", "", line));
    return disclosure(
      ["source ", element("code", "", texts[file])],
      () => [element("pre", "source", ...lines())],
      true,
    );
  });
  return [
    ...(mismatches.length ? differences(mismatches) : []),
    ...(histogram.length ? [outcomes(histogram)] : []),
    ...blocks.map((text) => element("pre", "message", text)),
    definitions(notes.map(([label, text]) => [label, texts[text]])),
    ...listings,
  ];
}

/** @param {Row} row @param {boolean} open */
function showRow([id, status, ms, gist, rerun, evidence], open) {
  const summary = [element("b", status, status), element("code", "", id), element("span", "dim", texts[gist])];
  const content = () => {
    const lacking = ["pass", "compiled", "skip"].includes(status) ? [] : ["The evidence is in results.jsonl."];
    const command = rerun.map((part) => texts[part]).join(id);
    return [
      ...(evidence === null ? lacking : showEvidence(JSON.parse(texts[evidence]))),
      element("div", "dim", `It took ${ms} ms. To run it again:`),
      element("pre", "command", command),
    ];
  };
  return disclosure(summary, content, open);
}

/** @param {Group} group @param {Row[]} rows @param {boolean} open @param {boolean} openFirstRow */
function showGroup(group, rows, open, openFirstRow) {
  if (group.rows.length === 1 && group.label === rows[0][0]) {
    return element("div", "group", showRow(rows[0], openFirstRow));
  }
  const extent = rows.length < group.rows.length ? `${rows.length} match, of ${group.rows.length}` : group.extent;
  const summary = [element("code", "", ...linked(group.label)), element("span", "dim", extent)];
  if (group.kind) summary.unshift(element("b", group.kind, group.kind));
  const content = () => [inBatches(rows, (row, index) => showRow(row, openFirstRow && index === 0))];
  return disclosure(summary, content, open, "group");
}

/** Every word must match; `-word` must not. A status's name matches that status alone. @param {string} query */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  const tests = words
    .filter((word) => word && word !== "-")
    .map((word) => {
      const wanted = !word.startsWith("-");
      const part = wanted ? word : word.slice(1);
      if (data.counts.some(([status]) => status === part)) {
        return (/** @type {Row} */ row) => (row[1] === part) === wanted;
      }
      return (/** @type {Row} */ row) => `${row[0]} ${texts[row[3]]}`.toLowerCase().includes(part) === wanted;
    });
  return (/** @type {Row} */ row) => tests.every((test) => test(row));
}

/** @param {string} query */
function showSections(query) {
  const matches = matcher(query);
  const sections = data.sections.flatMap(([title, groups], position) => {
    const found = groups
      .map((group) => ({ group, rows: group.rows.filter(matches) }))
      .filter(({ rows }) => rows.length);
    const count = found.reduce((sum, { rows }) => sum + rows.length, 0);
    const opens = position === 0 || query !== "";
    // A long group would push the next ones out of sight.
    const alone = opens && found.length === 1;
    const list = inBatches(found, ({ group, rows }, index) => {
      const open = alone || (opens && index < OPEN_GROUPS && rows.length <= FIRST_BATCH);
      return showGroup(group, rows, open, alone && (position === 0 || count === 1));
    });
    return count ? [element("section", "", element("h2", "", `${title} (${count})`), list)] : [];
  });
  return sections.length ? sections : [element("p", "dim", "No results match.")];
}

function showPage() {
  const results = element("main", "");
  const filter = Object.assign(element("input", ""), {
    type: "search",
    placeholder: "Filter by id, message or status; -word excludes",
    ariaLabel: "Filter",
  });
  const refresh = () => results.replaceChildren(...showSections(filter.value.trim()));
  // The filter is in the address, so that a view can be linked to.
  const readAddress = () => {
    filter.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
    refresh();
  };
  /** @param {string} query */
  const choose = (query) => location.replace(`#${new URLSearchParams({ filter: query })}`);
  filter.addEventListener("input", refresh);
  filter.addEventListener("change", () => choose(filter.value));
  addEventListener("hashchange", readAddress);
  const counts = data.counts.map(([status, count]) =>
    button(`${count} ${status}`, () => choose(filter.value === status ? "" : status), status),
  );

  document.title = `vkassay: ${data.headline}`;
  readAddress();
  document.body.replaceChildren(
    element("h1", data.green ? "pass" : "fail", data.headline),
    inBatches(data.problems, (problem) => element("p", "problem", problem)),
    definitions(data.facts),
    element("nav", "", filter, ...counts),
    results,
  );
}

showPage();
