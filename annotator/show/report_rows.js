// Which rows a state selects, and in which order. A state is the parameters in the page's address:
// search, sort, page, open, mention, and for a column is.NAME, min.NAME and max.NAME.
"use strict";
const { columns, rows, chunk } = JSON.parse(document.getElementById("data").textContent);
columns.forEach((column, index) => (column.index = index));
const TEXT = columns.length, MENTIONS = TEXT + 1;
const folded = (text) => String(text).toLowerCase().replaceAll("_", " ");
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const BOUNDS = { min: ">=", max: "<=" };

// A chart names the column that counts a feature type as #TYPE.
const columnNamed = (name) => columns.find((one) => one.name === name || `#${one.counts}` === name);

// What the address calls each row. Results from several files may repeat an id.
const copies = new Map();
const rowNames = rows.map(([id]) => {
  copies.set(id, (copies.get(id) ?? 0) + 1);
  return copies.get(id) > 1 ? `${id} (${copies.get(id)})` : id;
});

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

// As in --keep: = and != take several values, and no value stands for an empty cell.
function comparison(column, sign, value) {
  const read = (cell) => (cell === null || cell === "" ? null : column.isNumber ? Number(cell) : folded(cell));
  const wanted = value.split(",").map(read);
  const holds = (index) => {
    const cell = read(rows[index][column.index]);
    return sign in ORDERS ? cell !== null && ORDERS[sign](cell, wanted[0]) : wanted.includes(cell) === (sign === "=");
  };
  return { column, holds };
}

const readAs = (column, value) => ({ ...comparison(column, "=", value), meaning: `${column.title} = ${value}` });
const singular = (name) => folded(name).replace(/ices$/, "ix").replace(/s$/, "");

// "2 transmembrane helix" is a count, and not three words.
function asCount(search) {
  const [, number, thing] = search.match(/^(\d+) (\D{4,})$/) ?? [];
  if (!thing) return null;
  const namesOf = (column) => [column.title, column.counts ?? column.name].map(singular);
  const column =
    columns.find((one) => one.isNumber && namesOf(one).includes(singular(thing))) ??
    columns.find((one) => one.counts && namesOf(one).some((name) => name.endsWith(` ${singular(thing)}`)));
  return column && readAs(column, number);
}

function asClass(search) {
  const column = columns.find((one) => one.isClass && one.choices.some((choice) => folded(choice) === folded(search)));
  return column && readAs(column, search);
}

const idFields = new Set(rows.flatMap(([id]) => [id, ...id.split("|")].map(folded)));

// A pasted list asks for any of its ids.
function asIds(parts) {
  const ids = new Set(parts.map(folded));
  if (ids.size < 2 || ![...ids].every((id) => idFields.has(id))) return null;
  return { holds: (index) => words(index).names.some((name) => ids.has(name)), meaning: `any of ${ids.size} ids` };
}

// In quotes it must be whole words.
function asText(part) {
  const text = folded(part.replaceAll('"', "")), literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = new RegExp(`(?<![\\p{L}\\d])${literal}(?![\\p{L}\\d])`, "u");
  const isWhole = (index) => words(index).all.includes(text) && whole.test(words(index).all);
  return { text, isWhole, holds: part.startsWith('"') ? isWhole : (index) => words(index).all.includes(text) };
}

function asCondition(part) {
  const [, name, sign, value] = part.match(/^(\w+)(!=|[<>]=?|=)(.*)$/) ?? [];
  const column = name && columns.find((one) => [one.name, one.title].map(folded).includes(folded(name)));
  return column && comparison(column, sign, value);
}

function asClassInCapitals(part) {
  return part === part.toUpperCase() && columns.some((one) => one.isClass && one.choices.includes(part)) && asClass(part);
}

// What is left beside the conditions is a class, a count or a list of ids only as a whole, so "beta lactamase" is text.
function termsOf(state) {
  const search = (state.get("search") ?? "").replace(/"[^"]+"| *(!=|[<>]=?|=) *(?=[-.\d])/g, (all, sign) => sign ?? all);
  const terms = [], rest = [];
  for (const part of search.match(/"[^"]+"|[^\s"]+/g) ?? []) {
    const term = asCondition(part) || asClassInCapitals(part);
    if (term) terms.push(term);
    else rest.push(part);
  }
  const whole = asClass(rest.join(" ")) ?? asCount(rest.join(" ")) ?? asIds(rest);
  return [...terms, ...(whole ? [whole] : rest.map(asText))];
}

function filtersOf(state) {
  return [...new Set(state.keys())].flatMap((key) => {
    const values = state.getAll(key), [, kind, name] = key.match(/^(is|min|max)\.(.*)$/s) ?? [], column = columnNamed(name);
    if (key === "mention") return { key, holds: (index) => values.every((one) => rows[index][MENTIONS]?.includes(one)) };
    if (!column) return [];
    if (kind === "is") return { key, kind, column, holds: (index) => values.includes(rows[index][column.index]) };
    return { key, kind, ...comparison(column, BOUNDS[kind], values[0]) };
  });
}

function sortOf(state) {
  const name = state.get("sort") ?? "";
  return { column: columnNamed(name.replace(/^-/, "")), sign: name.startsWith("-") ? -1 : 1 };
}

const firstThose = (found, isFirst) => [...found.filter(isFirst), ...found.filter((index) => !isFirst(index))];

// Exact names come first. Then come the rest in the order asked for, with empty cells last, or else whole words first.
function selected(state) {
  const terms = termsOf(state), conditions = [...filtersOf(state), ...terms], { column, sign } = sortOf(state);
  const texts = terms.filter((one) => one.text);
  let found = [...rows.keys()].filter((index) => conditions.every((one) => one.holds(index)));
  if (column) {
    const compare = column.isNumber ? (a, b) => a - b : collator.compare, cell = (index) => rows[index][column.index];
    const filled = found.filter((index) => cell(index) !== null).sort((a, b) => sign * compare(cell(a), cell(b)));
    found = [...filled, ...found.filter((index) => cell(index) === null)];
  } else {
    found = firstThose(found, (index) => texts.every((one) => one.isWhole(index)));
  }
  return firstThose(found, (index) => texts.some((one) => words(index).names.includes(one.text)));
}

// No spreadsheet runs a cell as a formula.
function csvOf(found, shown) {
  const saved = columns.filter((one) => one.isSaved || shown.includes(one));
  const inert = (cell) => (typeof cell === "string" ? cell.replace(/\s+/g, " ").trim().replace(/^(?=[=@]|[-+].)/, "'") : cell);
  const quoted = (cell) => (/[",]/.test(cell ?? "") ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [saved.map((one) => one.name), ...found.map((index) => saved.map((one) => rows[index][one.index]))];
  return lines.map((line) => line.map(inert).map(quoted).join(",") + "\n").join("");
}
