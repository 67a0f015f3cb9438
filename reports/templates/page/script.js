const filter = document.getElementById("filter");
const findings = [...document.querySelectorAll(".finding")];
const fields = [...document.querySelectorAll("#filter [name], #operators [name]")];
const statuses = [...document.querySelectorAll("#filter [type=checkbox]")];
const valueOf = (name) => fields.find((field) => field.name === name)?.value.trim() ?? "";
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

function matches(finding) {
  const { status, severity, words } = finding.dataset;
  const has = (name) => !valueOf(name) || JSON.parse(finding.dataset[name] ?? "[]").includes(valueOf(name));
  const own = wordsOf(words);
  return (
    statuses.some((box) => box.checked && box.value === status) &&
    ["", severity].includes(valueOf("severity")) && has("backend") && has("operator") &&
    (finding.id === valueOf("words") || wordsOf(valueOf("words")).every((word) => own.includes(word)))
  );
}

// The filter is the query of the address, and the open finding is its fragment.
function remember(fragment = location.hash) {
  const query = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
  for (const box of statuses) if (!box.checked) query.append("hide", box.value);
  history.replaceState(null, "", `${location.pathname}${query.size ? `?${query}` : ""}${fragment}`);
}

function show() {
  for (const finding of findings) finding.hidden = !matches(finding);
  const shown = findings.filter((finding) => !finding.hidden).length;
  if (filter) filter.querySelector("output").value = `${shown} of ${findings.length} shown`;
  const sought = valueOf("rows").toLowerCase();
  for (const row of document.querySelectorAll("#operators tbody tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(sought);
  }
  if (sought) for (const table of document.querySelectorAll("#operators details")) table.open = true;
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.hidden) {
    filter.reset();
    show();
    remember();
  }
  for (let each = target; each; each = each.parentElement) if (each.tagName === "DETAILS") each.open = true;
  target.scrollIntoView();
}

const asked = new URLSearchParams(location.search);
for (const field of fields) field.value = asked.get(field.name) ?? "";
for (const box of statuses) box.checked = !asked.getAll("hide").includes(box.value);
show();
reveal();

addEventListener("hashchange", reveal);
addEventListener("submit", (event) => event.preventDefault());
addEventListener("input", () => {
  show();
  remember(document.getElementById(location.hash.slice(1))?.hidden ? "" : location.hash);
});
for (const finding of document.querySelectorAll("details.finding")) {
  finding.querySelector("summary").addEventListener("click", () => {
    if (!finding.open || location.hash === `#${finding.id}`) remember(finding.open ? "" : `#${finding.id}`);
  });
}

for (const button of document.querySelectorAll("[data-copies]")) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    const text = button.closest(".finding").querySelector(`pre.${button.dataset.copies}`);
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that a CI server sends over plain HTTP may not use the clipboard.
      text.parentElement.open = true;
      getSelection().selectAllChildren(text);
      button.textContent = "Selected: press Ctrl+C";
    }
    setTimeout(() => (button.textContent = label), 2000);
  });
}
