// Sorts and filters the table of readers. Each reader is one <tbody>.
const table = document.getElementById("reader-table");
const [search, advice, shownCount] = ["search", "advice", "shown"].map((id) => document.getElementById(id));

function filter() {
  const wanted = search.value.trim().toLowerCase();
  let shown = 0;
  for (const reader of table.tBodies) {
    const matches = reader.dataset.search.toLowerCase().includes(wanted);
    reader.hidden = !matches || (advice.value !== "" && advice.value !== reader.dataset.advice);
    if (!reader.hidden) shown += 1;
  }
  shownCount.textContent = `${shown} of ${table.tBodies.length} shown`;
}

function sortBy(heading) {
  const rising = heading.ariaSort !== "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
  const keyOf = (reader) => reader.rows[0].cells[heading.cellIndex].dataset.key;
  const sorted = [...table.tBodies].sort((first, second) => {
    const [a, b] = [keyOf(first), keyOf(second)];
    // Missing values come last.
    if (a === b) return 0;
    if (a === "") return 1;
    if (b === "") return -1;
    const order = Number.isNaN(a - b) ? a.localeCompare(b) : a - b;
    return rising ? order : -order;
  });
  table.append(...sorted);
}

for (const button of table.tHead.querySelectorAll("button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
for (const control of [search, advice]) control.addEventListener("input", filter);
addEventListener("pageshow", filter);
