// On a narrow screen the menu is in the sidebar, which would cover the selected page. Collapse it.
if (!window.hasMenuListener) {
  window.hasMenuListener = true;
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-testid=stSidebarNavLink]")) return;
    // Deferred, because on some phones Streamlit collapses the sidebar itself and a click would reopen it.
    setTimeout(() => {
      const sidebar = document.querySelector("[data-testid=stSidebar][data-collapsed=false]");
      sidebar?.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
    });
  });
}
