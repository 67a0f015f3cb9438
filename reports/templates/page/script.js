const filter = document.getElementById("filter");
const findings = [...document.querySelectorAll(".finding")];

filter?.addEventListener("input", () => {
  const words = filter.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const statuses = [...filter.querySelectorAll(":checked")].map((box) => box.value);
  for (const finding of findings) {
    const text = finding.dataset.words.toLowerCase();
    finding.hidden = !statuses.includes(finding.dataset.status) || !words.every((word) => text.includes(word));
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  filter.querySelector("output").value = `${shown} of ${findings.length} shown`;
});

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
