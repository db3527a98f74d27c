// Draws the state that is in the address, and changes the address on each action.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const body = byId("records").tBodies[0];
const stateNow = () => new URLSearchParams(location.hash.slice(1));
const counted = (number) => number.toLocaleString("en");
let found = [], shown = [], page = 0, lastField = null;

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Typing on in one field makes one step of the history.
function go(change, field = null) {
  const state = stateNow();
  change(state);
  history[field && field === lastField ? "replaceState" : "pushState"](null, "", `#${state}`);
  lastField = field;
  draw();
}

function filter(change, field) {
  go((state) => {
    for (const key of ["page", "open"]) state.delete(key);
    change(state);
  }, field);
}

function put(state, key, values) {
  state.delete(key);
  for (const value of values) if (value !== "") state.append(key, value);
}

function fieldset(column) {
  const key = `is.${column.name}`, set = made("fieldset", {}, made("legend", {}, column.title));
  const ticked = () => [...set.querySelectorAll(":checked")].map((box) => box.value);
  for (const value of column.choices ?? []) {
    const box = made("input", { type: "checkbox", name: key, value, onchange: () => filter((state) => put(state, key, ticked())) });
    set.append(made("label", {}, box, value.replaceAll("_", " ")));
  }
  for (const [bound, label] of column.isNumber ? [["min", "from "], ["max", "to "]] : []) {
    const field = made("input", { type: "number", step: "any", name: `${bound}.${column.name}` });
    field.oninput = () => filter((state) => put(state, field.name, [field.value]), field);
    set.append(made("label", {}, label, field));
  }
  return set;
}

function drawControls(state, filters) {
  for (const input of [byId("search"), ...byId("filters").querySelectorAll("input")]) {
    const values = state.getAll(input.name || "search");
    if (input.type === "checkbox") input.checked = values.includes(input.value);
    else if (input.value !== (values[0] ?? "")) input.value = values[0] ?? "";
  }
  const chip = (words, keys) => {
    const onclick = () => {
      filter((state) => keys.forEach((key) => state.delete(key)));
      byId("search").focus();
    };
    return made("button", { ariaLabel: `Remove: ${words}`, onclick }, `${words} \u00d7`);
  };
  const chips = filters.map(({ key, kind, column }) => {
    const sign = { min: " \u2265", max: " \u2264" }[kind] ?? ":";
    return chip(`${column?.title ?? "Mentions"}${sign} ${state.getAll(key).join(", ").replaceAll("_", " ")}`, [key]);
  });
  if (chips.length > 1) chips.push(chip("All filters", filters.map((one) => one.key)));
  byId("active").replaceChildren(...chips, hintFor(state));
}

function hintFor(state) {
  const terms = termsOf(state), read = terms.flatMap((one) => one.meaning ?? []).join(" and ");
  if (!found.length && terms.some((one) => /[<>=]/.test(one.text ?? ""))) {
    return `A condition can name these columns: ${columns.map((one) => one.name).join(", ")}.`;
  }
  return read && `Read as ${read}. Put it in quotes to search for the text.`;
}

// Clicks go round: ascending, descending, and no order.
function header(column, sort) {
  const isSorted = sort.column === column, next = !isSorted ? column.name : sort.sign > 0 ? `-${column.name}` : "";
  const onclick = () => filter((state) => put(state, "sort", [next]));
  const button = made("button", { id: `sort-${column.index}`, onclick }, column.title);
  const ariaSort = isSorted ? (sort.sign > 0 ? "ascending" : "descending") : null;
  return made("th", { ariaSort, className: column.isNumber ? "number" : "" }, button);
}

function line(index, state) {
  const id = rowNames[index], isOpen = state.get("open") === id, address = new URLSearchParams(state);
  address.set("open", id);
  const cells = shown.map((column) => {
    const value = rows[index][column.index] ?? "", isLong = !column.isNumber && !column.choices;
    const cell = made("td", { className: column.isNumber ? "number" : isLong ? "long" : "" });
    cell.dataset.title = column.title;
    cell.textContent = column.isClass ? value.replaceAll("_", " ") : value;
    return cell;
  });
  cells[0].replaceChildren(made("a", { id: `record-${index}`, href: `#${address}`, ariaExpanded: String(isOpen) }, id));
  const onclick = (event) => {
    const isSelecting = !getSelection().isCollapsed && event.target.tagName !== "A";
    if (event.ctrlKey || event.metaKey || event.shiftKey || isSelecting) return;
    event.preventDefault();
    go((state) => {
      put(state, "open", isOpen ? [] : [id]);
      put(state, "page", page ? [page + 1] : []);
    });
  };
  return made("tr", { className: "record", onclick }, ...cells);
}

async function drawView(index, width) {
  const above = byId(`record-${index}`).closest("tr"), content = made("div", {});
  above.after(made("tr", {}, made("td", { className: "view", colSpan: width }, content)));
  const text = document.querySelectorAll("script.views")[Math.floor(index / chunk)].textContent;
  const packed = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const views = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  content.innerHTML = views[index % chunk]; // Escaped when the page was written.
  for (const part of [content, above]) part.scrollIntoView({ block: "nearest" });
}

function draw() {
  const state = stateNow(), filters = filtersOf(state), sort = sortOf(state), focused = document.activeElement.id;
  found = selected(state);
  const open = found.findIndex((index) => rowNames[index] === state.get("open"));
  const last = Math.max(Math.ceil(found.length / PAGE) - 1, 0), asked = (parseInt(state.get("page")) || 1) - 1;
  page = open >= 0 ? Math.floor(open / PAGE) : Math.min(Math.max(asked, 0), last);
  const used = [sort, ...filters, ...termsOf(state)].map((one) => one.column);
  shown = columns.filter((one) => !one.index || (one.isShown && !one.isEmpty) || used.includes(one));
  const own = found.slice(page * PAGE, (page + 1) * PAGE), first = page * PAGE;
  drawControls(state, filters);
  byId("records").tHead.rows[0].replaceChildren(...shown.map((column) => header(column, sort)));
  body.replaceChildren(...own.map((index) => line(index, state)));
  const range = `${counted(first + 1)} to ${counted(first + own.length)} of ${counted(found.length)}`;
  byId("status").textContent = found.length ? range : "nothing matches";
  // A disabled button would lose the focus.
  byId("previous").ariaDisabled = String(page === 0);
  byId("next").ariaDisabled = String(page === last);
  if (focused) byId(focused)?.focus({ preventScroll: true });
  if (open >= 0) drawView(found[open], shown.length);
}

function turn(button, step) {
  button.onclick = () => {
    if (button.ariaDisabled === "true") return;
    filter((state) => state.set("page", page + 1 + step));
    byId("list").scrollIntoView();
  };
}

// A bar replaces the filters on its own column, and keeps the others.
byId("overview").onclick = (event) => {
  const link = event.target.closest("a.filter") ?? event.target.closest("tr")?.querySelector("a.filter");
  if (!link) return;
  event.preventDefault();
  const wanted = new URLSearchParams(link.hash.slice(1));
  filter((state) => {
    const filters = filtersOf(wanted);
    for (const old of filtersOf(state)) if (filters.some((one) => one.column === old.column)) state.delete(old.key);
    for (const { key, kind, column } of filters) put(state, column ? `${kind}.${column.name}` : key, wanted.getAll(key));
  });
  byId("skip").click();
};

byId("skip").onclick = () => {
  byId("list").scrollIntoView();
  byId("search").focus({ preventScroll: true });
};
byId("search").oninput = () => filter((state) => put(state, "search", [byId("search").value]), byId("search"));
turn(byId("previous"), -1);
turn(byId("next"), 1);

byId("download").onclick = () => {
  const href = URL.createObjectURL(new Blob([csvOf(found, shown)], { type: "text/csv" }));
  made("a", { href, download: "records.csv" }).click();
};

byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(found.map((index) => `${rows[index][0]}\n`).join(""));
    byId("status").textContent = `Ids copied: ${counted(found.length)}`;
  } catch {
    byId("status").textContent = "This browser does not let the page copy; download the CSV";
  }
};

const filterable = columns.filter((one) => !one.isEmpty && (one.isNumber || one.choices));
byId("filters").lastChild.append(...filterable.map(fieldset));
byId("list").onchange = () => (lastField = null); // Enter, or leaving a field, ends its step of the history.
onpopstate = () => {
  lastField = null;
  draw();
};
draw();
if (location.hash.length > 1) byId("list").scrollIntoView();
