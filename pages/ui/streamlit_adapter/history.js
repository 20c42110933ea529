// Streamlit pushes a history entry for every change of the query string. Replace the entry instead, so
// that Back returns to the previous page and not to the previous slider value.
if (!window.isHistoryPatched) {
  window.isHistoryPatched = true;
  let urlAtLastInput = new URL(location.href);
  for (const eventType of ["pointerdown", "keydown"])
    addEventListener(eventType, () => (urlAtLastInput = new URL(location.href)), true);
  history.pushState = (state, title, url) => {
    if (new URL(url, location.href).pathname === location.pathname)
      return history.replaceState(state, title, url);
    // The new page's query string can arrive before its path, and overwrite the old page's entry. Restore it.
    if (urlAtLastInput.pathname === location.pathname) history.replaceState(history.state, "", urlAtLastInput);
    History.prototype.pushState.call(history, state, title, url);
  };
}
