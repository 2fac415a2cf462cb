
// Conveniences for the forms that write. This follows viewer.js in one file.

// Ctrl-Enter, or Cmd-Enter, sends the form that holds the cursor.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  const form = event.target.closest("form[method=post]");
  if (!form) return;
  event.preventDefault();
  form.requestSubmit();
});

// A double click sends once, so that the next page tells what the first click did.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.matches("form[method=post] button")) event.preventDefault();
});

// Leaving a draft that is not saved asks first, unless that is what the button says.
document.addEventListener("input", (event) => event.target.closest(".draft")?.classList.add("unsaved"));
document.addEventListener("submit", (event) => event.target.classList.remove("unsaved"));
document.addEventListener("click", (event) => {
  event.target.closest("[data-discard]")?.closest(".draft").classList.remove("unsaved");
});
addEventListener("beforeunload", (event) => {
  if (one(".draft.unsaved")) event.preventDefault();
});

function listChosenFiles() {
  const badges = [...one("#files").files].map((file) =>
    Object.assign(document.createElement("li"), { className: "badge good", textContent: file.name }),
  );
  one("#chosen-files").replaceChildren(...badges);
}

// Files dropped anywhere on the page join those that are chosen.
const isDroppingFiles = (event) => one("#files") && event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!isDroppingFiles(event)) return;
  event.preventDefault();
  one(".drop").classList.add("ready");
});
document.addEventListener("dragleave", () => one(".drop")?.classList.remove("ready"));
document.addEventListener("drop", (event) => {
  if (!isDroppingFiles(event)) return;
  event.preventDefault();
  one(".drop").classList.remove("ready");
  const chosen = new DataTransfer();
  for (const file of one("#files").files) chosen.items.add(file);
  for (const item of event.dataTransfer.items) {
    // A folder looks like a file here, and would fail the whole upload.
    if (item.kind === "file" && !item.webkitGetAsEntry()?.isDirectory) chosen.items.add(item.getAsFile());
  }
  one("#files").files = chosen.files;
  listChosenFiles();
});
document.addEventListener("change", (event) => event.target.matches("#files") && listChosenFiles());
