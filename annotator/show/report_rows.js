// Which rows a state selects, and in which order. A state is the parameters in the page's address:
// search, sort, page, open, mention, and for a column is.NAME, min.NAME and max.NAME.
"use strict";
const { columns, rows, chunk } = JSON.parse(document.getElementById("data").textContent);
columns.forEach((column, index) => (column.index = index));
const TEXT = columns.length, MENTIONS = TEXT + 1;
const folded = (text) => String(text).toLowerCase().replaceAll("_", " ");
const collator = new Intl.Collator("en", { numeric: true });
const SIGNS = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
  "=": (a, b) => a === b, "!=": (a, b) => a !== b,
};

// A chart names the column that counts a feature type as #TYPE.
const columnNamed = (name) => columns.find((one) => one.name === name || `#${one.counts}` === name);

const searched = columns.filter((one) => !one.isNumber && !one.isClass).map((one) => one.index);
const described = [];

// All that a search sees of a row, and its exact names: its id, the fields of that, and values as in GN=lacY.
function words(index) {
  if (!described[index]) {
    const row = rows[index], about = `${row[0]} ${row[1] ?? ""}`;
    const names = [row[0], ...row[0].split("|"), ...[...about.matchAll(/\w[=:]([^\s;\]]+)/g)].map((one) => one[1])];
    const all = folded([...searched.map((at) => row[at]), row[TEXT]].join("\n"));
    described[index] = { all, names: names.map(folded) };
  }
  return described[index];
}

function comparison(column, sign, value) {
  const cell = column.isNumber ? (row) => row[column.index] ?? NaN : (row) => folded(row[column.index] ?? "");
  const wanted = column.isNumber ? Number(value) : folded(value);
  return { column, holds: (index) => SIGNS[sign](cell(rows[index]), wanted) };
}

// "2 transmembrane helix" is a count, and not three words.
function asCount(search) {
  const [, number, thing] = search.trim().match(/^(\d+)\s+(\D{4,})$/) ?? [];
  const column = thing && columns.find((one) => one.counts && folded(`${one.counts} ${one.title}`).includes(folded(thing)));
  return column && { ...comparison(column, "=", number), meaning: `${column.title} = ${number}` };
}

// A word is a condition, or a class, or else text. In quotes it is always text.
function asTerm(word) {
  const [, name, sign, value] = word.match(/^(\w+)(!=|[<>]=?|=)(.+)$/) ?? [], text = folded(word.replaceAll('"', ""));
  if (name && columnNamed(name)) return comparison(columnNamed(name), sign, value);
  const column = columns.find((one) => one.isClass && one.choices.some((choice) => folded(choice) === folded(word)));
  if (!column) return { text, holds: (index) => words(index).all.includes(text) };
  return { ...comparison(column, "=", word), meaning: `${column.title} = ${word}` };
}

function termsOf(state) {
  const search = state.get("search") ?? "", count = asCount(search);
  return count ? [count] : (search.match(/"[^"]+"|[^\s"]+/g) ?? []).map(asTerm);
}

function filtersOf(state) {
  return [...new Set(state.keys())].flatMap((key) => {
    const values = state.getAll(key), column = columnNamed(key.slice(key.indexOf(".") + 1));
    if (key === "mention") return { key, holds: (index) => values.every((one) => rows[index][MENTIONS]?.includes(one)) };
    if (column && key.startsWith("is.")) return { key, column, holds: (index) => values.includes(rows[index][column.index]) };
    const sign = { "min.": ">=", "max.": "<=" }[key.slice(0, 4)];
    return column && sign ? { key, ...comparison(column, sign, values[0]) } : [];
  });
}

function sortOf(state) {
  const name = state.get("sort") ?? "";
  return { column: columnNamed(name.replace(/^-/, "")), sign: name.startsWith("-") ? -1 : 1 };
}

// Empty cells come last in either direction. Without an order, exact names come first.
function selected(state) {
  const terms = termsOf(state), conditions = [...filtersOf(state), ...terms], { column, sign } = sortOf(state);
  const found = [...rows.keys()].filter((index) => conditions.every((one) => one.holds(index)));
  if (column) {
    const compare = column.isNumber ? (a, b) => a - b : collator.compare, cell = (index) => rows[index][column.index];
    const filled = found.filter((index) => cell(index) !== null).sort((a, b) => sign * compare(cell(a), cell(b)));
    return [...filled, ...found.filter((index) => cell(index) === null)];
  }
  const texts = terms.flatMap((one) => one.text ?? []);
  const isNamed = (index) => texts.some((text) => words(index).names.includes(text));
  return [...found.filter(isNamed), ...found.filter((index) => !isNamed(index))];
}

// No spreadsheet runs a cell as a formula.
function csvOf(found) {
  const saved = columns.filter((one) => one.isSaved);
  const inert = (cell) => (typeof cell === "string" ? cell.replace(/\s+/g, " ").trim().replace(/^(?=[=@]|[-+].)/, "'") : cell);
  const quoted = (cell) => (/[",]/.test(cell ?? "") ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [saved.map((one) => one.name), ...found.map((index) => saved.map((one) => rows[index][one.index]))];
  return lines.map((line) => line.map(inert).map(quoted).join(",") + "\n").join("");
}
