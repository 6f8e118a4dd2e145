import { render } from "preact";
import { App } from "./app.tsx";
import { Connection } from "./connection.ts";
import { Link } from "./hooks.ts";
import { takeKey } from "./key.ts";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/views.css";
import "./styles/goals.css";
import "./styles/review.css";
import { guardTaps } from "./taps.ts";

takeKey();
guardTaps(document.body);
render(
  <Link.Provider value={new Connection()}>
    <App />
  </Link.Provider>,
  document.body,
);
