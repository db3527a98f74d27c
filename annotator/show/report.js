"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { rows, chunks, chunk } = JSON.parse(byId("data").textContent);
const folded = (text) => text.toLowerCase().replaceAll("_", " ");
const words = rows.map((row) => folded(row.join("\n")));
const headers = [...document.querySelectorAll("#records th")];
const body = byId("records").tBodies[0];
let order = rows.map((_, index) => index);
let found = order;
let first = 0;

async function viewOf(index) {
  const packed = Uint8Array.from(atob(chunks[Math.floor(index / chunk)]), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(unpacked).json())[index % chunk];
}

async function toggle(line, index) {
  const wasOpen = line.getAttribute("aria-expanded") === "true";
  line.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) return line.nextSibling.remove();
  const cell = body.insertRow(line.sectionRowIndex + 1).insertCell();
  cell.colSpan = headers.length;
  cell.className = "view";
  cell.innerHTML = await viewOf(index); // Escaped when the page was written.
}

function show(start) {
  first = start;
  body.replaceChildren();
  for (const index of found.slice(first, first + PAGE)) {
    const line = Object.assign(body.insertRow(), { className: "record", tabIndex: 0 });
    for (const value of rows[index].slice(0, headers.length)) line.insertCell().textContent = value;
    line.onclick = () => toggle(line, index);
    line.onkeydown = (event) => event.key === "Enter" && toggle(line, index);
  }
  const last = Math.min(first + PAGE, found.length);
  const [from, to, all] = [first + 1, last, found.length].map((number) => number.toLocaleString("en"));
  byId("status").textContent = found.length ? `${from} to ${to} of ${all}` : "nothing matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === found.length;
}

function search() {
  const terms = folded(byId("search").value).match(/"[^"]+"|[^\s"]+/g) ?? [];
  const phrases = terms.map((term) => term.replaceAll('"', ""));
  found = order.filter((index) => phrases.every((phrase) => words[index].includes(phrase)));
  show(0);
}

function sortBy(column) {
  const sign = headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const header of headers) header.removeAttribute("aria-sort");
  headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator("en", { numeric: true });
  order = [...order].sort((one, other) => sign * compare(rows[one][column], rows[other][column]));
  search();
}

headers.forEach((header, column) => (header.onclick = () => sortBy(column)));
byId("search").oninput = search;
byId("previous").onclick = () => show(first - PAGE);
byId("next").onclick = () => show(first + PAGE);
search();
