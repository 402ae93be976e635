// Evaluates to the list of what is wrong with the current page.
(() => {
  const faults = [];
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.push(`the page is ${scrollWidth} px wide in a window of ${clientWidth}`);
  if (getComputedStyle(document.body).margin !== "0px") faults.push("the stylesheet was not applied");
  if (document.getElementById("theme").hidden) faults.push("the script did not run");

  for (const element of document.querySelectorAll("body script, img:not(.brand img), [onerror]")) {
    faults.push(`markup became an element: ${element.outerHTML}`);
  }
  for (const { name, initiatorType, responseStatus } of performance.getEntriesByType("resource")) {
    if (new URL(name).origin !== location.origin) faults.push(`${name} is from another origin`);
    // The script cancels requests for suggestions that it no longer needs.
    if (initiatorType !== "fetch" && responseStatus >= 400) faults.push(`${name} gave ${responseStatus}`);
  }
  return faults;
})();
