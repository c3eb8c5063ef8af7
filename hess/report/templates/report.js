const MAX_SEARCH_ROWS = 200;
const compareNatural = new Intl.Collator("en", { numeric: true }).compare;

function sortRows(header) {
  const numeric = header.classList.contains("n");
  const current = header.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : numeric;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const body = header.closest("table").tBodies[0];
  const getText = (row) => row.cells[header.cellIndex].textContent;
  const getNumber = (row) => Number(getText(row).replaceAll(",", ""));
  const compare = (a, b) => (numeric ? getNumber(a) - getNumber(b) : compareNatural(getText(a), getText(b)));
  const compareEmptyLast = (a, b) => (getText(a) === "") - (getText(b) === "");
  const sign = descending ? -1 : 1;
  body.append(...[...body.rows].sort((a, b) => compareEmptyLast(a, b) || sign * compare(a, b)));
}

function filterRows(input) {
  const query = input.value.trim().toLowerCase();
  const matches = (cell) => (cell.title || cell.textContent).toLowerCase().includes(query);
  for (const row of input.parentNode.querySelectorAll("tbody tr")) {
    row.hidden = ![...row.cells].some(matches);
  }
}

function searchRows(box, lines) {
  const query = box.querySelector("input").value.trim().toLowerCase();
  const found = lines.filter((line) => line.toLowerCase().includes(query));
  const isExact = (line) => query !== "" && line.toLowerCase().split("\t").includes(query);
  const shown = [...found.filter(isExact), ...found.filter((line) => !isExact(line))].slice(0, MAX_SEARCH_ROWS);
  const table = box.querySelector("table");
  const headers = table.tHead.rows[0].cells;
  for (const header of headers) header.removeAttribute("aria-sort");
  table.tBodies[0].replaceChildren();
  for (const line of shown) {
    const row = table.tBodies[0].insertRow();
    line.split("\t").forEach((textContent, index) => {
      Object.assign(row.insertCell(), { textContent, className: headers[index].className });
    });
  }
  const note = shown.length < found.length ? `; the first ${shown.length} are shown` : "";
  box.querySelector("output").textContent = `Matching rows: ${found.length.toLocaleString("en")}${note}.`;
}

for (const box of document.querySelectorAll(".search")) {
  const lines = JSON.parse(box.querySelector("script").textContent);
  box.querySelector("input").addEventListener("input", () => searchRows(box, lines));
  searchRows(box, lines);
}
for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => sortRows(header));
}
for (const input of document.querySelectorAll(".table input")) {
  input.addEventListener("input", () => filterRows(input));
}
