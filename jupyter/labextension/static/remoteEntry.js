// A prebuilt extension is a module-federation container: an object with `init` and `get`. This one needs no
// bundler. Browsers cache this file for a year and an editable install copies it only once, so all that it
// does is import the plugin from the opnb package, through the server extension.
(() => {
  let shared;
  const importShared = async (name) => (await Object.values(shared[name])[0].get())();
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.opnb = {
    init(shareScope) {
      shared = shareScope;
    },
    async get() {
      const { baseUrl } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
      const { createPlugin } = await import(`${baseUrl}opnb/static/stop_button/front/stop-button.js`);
      const plugin = await createPlugin(importShared);
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
