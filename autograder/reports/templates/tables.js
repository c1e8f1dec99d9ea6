// Sorting by a column's button, and filtering by a search box.
const collator = new Intl.Collator(undefined, { numeric: true });

document.addEventListener("click", (event) => {
  const heading = event.target.closest("button.sort")?.closest("th");
  if (!heading) return;
  const ascending = heading.ariaSort !== "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";

  const numeric = heading.classList.contains("number");
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const text = row.cells[heading.cellIndex].textContent.trim();
    return { row, key: numeric ? parseFloat(text) : text };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  // Rows without a number go last either way.
  keyed.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || (ascending ? 1 : -1) * compare(a.key, b.key));
  body.append(...keyed.map(({ row }) => row));
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const wanted = target.value.trim().toLowerCase();
  for (const row of document.getElementById(target.dataset.filter).tBodies[0].rows) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  }
});
