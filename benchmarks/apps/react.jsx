// Routes by path, with the menu and each article from a JSON API.
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useParams } from "react-router";

function useApi(path) {
  const [data, setData] = useState(null);
  useEffect(() => {
    fetch(`/api/${path}.json`).then((response) => response.json()).then(setData);
  }, [path]);
  return data;
}

const Links = ({ to }) => (
  <ul>{to.map(({ id, title }) => <li key={id}><Link to={id ? `/articles/${id}` : "/"}>{title}</Link></li>)}</ul>
);

function Article() {
  const article = useApi(useParams().id ?? 0);
  useEffect(() => {
    if (article) document.title = article.title;
  }, [article]);
  if (!article) return <p>Loading…</p>;
  return (
    <article>
      <h1>{article.title}</h1>
      {article.sections.map(({ id, heading, text }) => (
        <section key={id}><h2 id={id}>{heading}</h2><p>{text}</p></section>
      ))}
      <Links to={article.related} />
    </article>
  );
}

function App() {
  const menu = useApi("menu");
  return (
    <BrowserRouter>
      <nav>{menu && <Links to={menu} />}</nav>
      <main>
        <Routes>
          <Route path="/" element={<Article />} />
          <Route path="/articles/:id" element={<Article />} />
        </Routes>
      </main>
    </BrowserRouter>
  );
}

createRoot(document.getElementById("app")).render(<App />);
