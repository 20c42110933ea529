// A transparent text area overlays a mirror of its text. The mirror wraps identically, and carries the line
// numbers and markers.
const DEBOUNCE_MS = 250;
const UNSENT_TEXT_KEY = "unsent equations"; // preserves text across a reload within the debounce interval

export default ({ parentElement, data, setStateValue }) => {
  // The element persists across reruns, and holds the client's state:
  //   revision       the server's revision that the text is based on
  //   hasUserInput   the user has typed since that revision
  //   isUnsubmitted  the user has typed since the last submission
  const editor = parentElement.querySelector(".equations") ?? createEditor(parentElement);
  const [mirror, textArea] = editor.firstChild.children;

  const sendText = (isSubmitted) => {
    clearTimeout(editor.timer);
    editor.isUnsubmitted = !isSubmitted;
    // The timestamp makes a repeated submission of the same text a change of state.
    const edit = { text: textArea.value, revision: editor.revision, isSubmitted, timestamp: Date.now() };
    setStateValue("edit", edit);
  };
  const scheduleSend = () => {
    clearTimeout(editor.timer);
    editor.timer = setTimeout(() => sendText(!editor.isUnsubmitted), DEBOUNCE_MS);
  };
  const renderMirror = () => {
    const markers = textArea.value === data.text ? data.lineMarkers : {};
    const lines = textArea.value.split("\n").map((textContent, index) =>
      Object.assign(document.createElement("div"), { textContent, className: markers[index + 1] ?? "" }));
    mirror.replaceChildren(...lines);
  };
  const handleSaveClick = (event) => {
    if (!event.target.closest(`.st-key-${data.saveButtonKey} button`)) return;
    const header = /^\s*format\s+\d/im.test(textArea.value) ? "" : `format ${data.formatVersion}\n`;
    const href = URL.createObjectURL(new Blob([header + textArea.value], { type: "text/plain" }));
    Object.assign(document.createElement("a"), { href, download: "system.txt" }).click();
    URL.revokeObjectURL(href);
  };
  const storeUnsentText = () => {
    if (textArea.value === data.text) return;
    sessionStorage.setItem(UNSENT_TEXT_KEY, JSON.stringify([textArea.value, editor.revision]));
  };

  if (data.revision && data.revision !== editor.revision) {
    clearTimeout(editor.timer);
    Object.assign(editor, { revision: data.revision, hasUserInput: false, isUnsubmitted: false });
  }
  if (textArea.value !== data.text) {
    if (editor.hasUserInput) scheduleSend(); // the server's text is outdated, or the server has restarted
    else textArea.value = data.text;
  }
  renderMirror();
  const errorLine = mirror.querySelector(".error");
  if (errorLine && !editor.isUnsubmitted) editor.scrollTop = errorLine.offsetTop - editor.clientHeight / 2;

  textArea.oninput = () => {
    editor.hasUserInput = editor.isUnsubmitted = true;
    renderMirror();
    scheduleSend();
  };
  textArea.onblur = () => {
    if (editor.isUnsubmitted) sendText(true);
  };
  textArea.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) sendText(true);
  };
  editor.abortController?.abort();
  editor.abortController = new AbortController();
  const { signal } = editor.abortController;
  document.addEventListener("click", handleSaveClick, { signal });
  window.addEventListener("pagehide", storeUnsentText, { signal });
  return () => editor.abortController.abort();
};

function createEditor(parent) {
  const editor = Object.assign(document.createElement("div"), { className: "equations", revision: "" });
  editor.innerHTML = `<div><div aria-hidden="true"></div><textarea aria-label="Equations" spellcheck="false"
    autocapitalize="off" autocomplete="off" autocorrect="off"></textarea></div>`;
  const unsent = JSON.parse(sessionStorage.getItem(UNSENT_TEXT_KEY));
  sessionStorage.removeItem(UNSENT_TEXT_KEY);
  if (unsent) {
    [editor.querySelector("textarea").value, editor.revision] = unsent;
    editor.hasUserInput = editor.isUnsubmitted = true;
  }
  return parent.appendChild(editor);
}
