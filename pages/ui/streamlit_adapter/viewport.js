// Reports whether the main area matches data.query, whenever that differs from the server's value.
const NARROW_WIDTH_PX = 700;
const TALL_HEIGHT_PX = 950;

export default ({ data, setStateValue }) => {
  const main = document.querySelector(".stMain");
  const observer = new ResizeObserver(() => {
    const matches =
      data.query === "narrow" ? main.clientWidth < NARROW_WIDTH_PX : main.clientHeight >= TALL_HEIGHT_PX;
    if (matches === data.matches) return;
    data.matches = matches;
    setStateValue("matches", matches);
  });
  observer.observe(main);
  return () => observer.disconnect();
};
