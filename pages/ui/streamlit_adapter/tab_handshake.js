// Exchanges session tokens with the server. sessionStorage is private to a tab and survives its reloads.
const STORAGE_KEY = "session token";
const CONNECTION_ATTRIBUTE = "data-test-connection-state";

// A progress bar outlasts its script run only if the user stopped that run.
const isStopped = () =>
  document.querySelector(`[data-test-script-state="stopRequested"],
    [data-test-script-state="notRunning"] [class*="st-key-progress_bar_"]`) !== null;

export default ({ data, setStateValue, setTriggerValue }) => {
  const previousToken = sessionStorage.getItem(STORAGE_KEY) ?? data.token;
  // A reply triggers a rerun, so a new tab replies only if the server is waiting for it.
  const needsReply = !data.isIdentified && (previousToken !== data.token || data.isBlocking);
  if (needsReply) setStateValue("reply", { token: data.token, previousToken, isStopped: isStopped() });
  else sessionStorage.setItem(STORAGE_KEY, data.token);
  if (data.isBlocking) return;

  // A restarted server has no session for this tab. Trigger a rerun on reconnection, before the next click.
  const app = document.querySelector(".stApp");
  window.connectionObserver?.disconnect();
  window.connectionObserver = new MutationObserver(() => {
    if (app.getAttribute(CONNECTION_ATTRIBUTE) === "CONNECTED") setTriggerValue("reconnected", true);
  });
  window.connectionObserver.observe(app, { attributeFilter: [CONNECTION_ATTRIBUTE] });
};
