// Routes by fragment, with the menu and each article from a JSON API.
import { createApp, h, ref, watchEffect } from "vue";
import { RouterLink, RouterView, createRouter, createWebHashHistory, useRoute } from "vue-router";

function useApi(path) {
  const data = ref(null);
  watchEffect(async () => {
    data.value = await (await fetch(`/api/${path()}.json`)).json();
  });
  return data;
}

const link = (to, text) => h(RouterLink, { to }, () => text);
const links = (to) => h("ul", to.map(({ id, title }) => h("li", link(id ? `/articles/${id}` : "/", title))));
const section = ({ id, heading, text }) => h("section", [h("h2", { id }, link({ hash: `#${id}` }, heading)), h("p", text)]);

const Article = {
  setup() {
    const route = useRoute();
    const article = useApi(() => route.params.id ?? 0);
    return () => {
      if (!article.value) return h("p", "Loading…");
      const { title, sections, related } = article.value;
      document.title = title;
      return h("article", [h("h1", title), ...sections.map(section), links(related)]);
    };
  },
};

const App = {
  setup() {
    const menu = useApi(() => "menu");
    return () => [h("nav", menu.value && links(menu.value)), h("main", h(RouterView))];
  },
};

const routes = ["/", "/articles/:id"].map((path) => ({ path, component: Article }));
createApp(App).use(createRouter({ history: createWebHashHistory(), routes })).mount("#app");
