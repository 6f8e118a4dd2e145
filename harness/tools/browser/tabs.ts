import type { BrowserContext, Dialog, Page, Request } from "playwright-core";
import { misuse, RelayError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { Chromium } from "./chromium.ts";
import { keepDownload } from "./downloads.ts";
import { currentOf, type SavedTab, type Settings, savedTabs, saveTabs } from "./protocol.ts";

const MAX_TABS = 30;
const MAX_NOTES = 20;

/** Without a page, it is from before a restart or crash, and is loaded again when it is next used. */
export interface Tab extends SavedTab {
  page?: Page;
}

/** What has happened in an agent's tabs beside the page itself. */
export interface Activity {
  notes: string[];
  downloads: Set<Promise<void>>;
  /** Pages and data that are on their way. */
  loading: Set<Request | "window">;
  /** How the command in progress answers a dialog. */
  dialog?: { confirm: boolean; answer?: string };
}

/** Every agent's tabs. They share one profile, and so its logins. */
export class Tabs {
  readonly chromium: Chromium;
  readonly settings: Settings;
  readonly #folder: string;
  readonly #activity = new Map<string, Activity>();
  #tabs: Tab[];
  #lastId: number;

  constructor(folder: string, settings: Settings) {
    this.#folder = folder;
    this.settings = settings;
    this.#tabs = savedTabs(folder);
    this.#lastId = Math.max(0, ...this.#tabs.map(({ id }) => id));
    this.chromium = new Chromium(folder, settings, (context) => this.#follow(context));
  }

  of(agent: string): Tab[] {
    return this.#tabs.filter((tab) => tab.agent === agent);
  }

  current(agent: string): Tab | undefined {
    return currentOf(this.of(agent));
  }

  find(agent: string, id: number): Tab {
    const tab = this.of(agent).find((each) => each.id === id);
    if (tab) return tab;
    throw misuse(`You have no tab ${id}.`, "browser_tabs lists them.");
  }

  activity(agent: string): Activity {
    const known = this.#activity.get(agent) ?? { notes: [], downloads: new Set(), loading: new Set() };
    this.#activity.set(agent, known);
    return known;
  }

  note(agent: string, text: string): void {
    const { notes } = this.activity(agent);
    if (notes.push(text) > MAX_NOTES) notes.shift();
  }

  add(agent: string): Tab {
    if (this.of(agent).length >= MAX_TABS) {
      throw new RelayError(`You have ${MAX_TABS} tabs open.`, "Close some with browser_tabs.");
    }
    const tab = { id: ++this.#lastId, agent, url: "about:blank", usedAt: 0 };
    this.#tabs.push(tab);
    this.select(tab);
    return tab;
  }

  select(tab: Tab): void {
    tab.usedAt = Math.max(Date.now(), (currentOf(this.#tabs)?.usedAt ?? 0) + 1);
    this.#save();
  }

  /** The tab's page, which is empty if it had none. */
  async pageOf(tab: Tab): Promise<Page> {
    return tab.page ?? this.#attach(tab, await (await this.chromium.context()).newPage());
  }

  async close(tab: Tab): Promise<void> {
    this.#tabs = this.#tabs.filter((each) => each !== tab);
    this.#save();
    await tab.page?.close();
  }

  #follow(context: BrowserContext): void {
    context.once("close", () => {
      for (const tab of this.#tabs) tab.page = undefined;
    });
  }

  async #attach(tab: Tab, page: Page): Promise<Page> {
    const { agent } = tab;
    const { loading, downloads } = this.activity(agent);
    const moved = (): void => {
      if (!/^https?:/.test(page.url()) || page.url() === tab.url) return;
      tab.url = page.url();
      this.#save();
    };
    const gone = (): void => {
      if (tab.page === page) tab.page = undefined;
    };
    tab.page = page;
    moved();
    page.on("framenavigated", moved);
    page.on("crash", () => (gone(), void page.close()));
    page.on("close", () => {
      if (tab.page !== page) return;
      gone();
      // A page that went with the browser keeps its tab. One that closed by itself does not.
      void this.chromium.isUp().then((isUp) => (isUp && !tab.page ? this.close(tab) : undefined));
    });
    page.on("request", (request) => /^(document|fetch|xhr)$/.test(request.resourceType()) && loading.add(request));
    page.on("requestfinished", (request) => loading.delete(request));
    page.on("requestfailed", (request) => loading.delete(request));
    page.on("dialog", (dialog) => this.#answer(agent, dialog));
    page.on("popup", (popup) => {
      loading.delete("window");
      if (this.of(agent).length >= MAX_TABS) return void popup.close();
      this.note(agent, "The page opened a new tab.");
      void this.#attach(this.add(agent), popup);
    });
    page.on("download", (download) => {
      loading.delete("window");
      const kept = keepDownload(download, this.chromium.incoming, this.settings).then((text) => this.note(agent, text));
      downloads.add(kept);
      void kept.finally(() => downloads.delete(kept));
    });
    // Playwright tells of a new window only when its page has begun to arrive. Chromium tells as soon as it is asked for.
    const session = await page.context().newCDPSession(page);
    await session.on("Page.windowOpen", () => loading.add("window")).send("Page.enable");
    return page;
  }

  #answer(agent: string, dialog: Dialog): Promise<void> {
    const { confirm = false, answer } = this.activity(agent).dialog ?? {};
    const asks = /^(confirm|prompt)$/.test(dialog.type());
    const accepted = !asks || confirm || answer !== undefined;
    const outcome = accepted ? "was accepted" : "was dismissed; to accept it, click with confirm or answer";
    this.note(agent, `A dialog ${outcome}: ${JSON.stringify(oneLine(dialog.message(), 500))}`);
    return accepted ? dialog.accept(answer) : dialog.dismiss();
  }

  #save(): void {
    saveTabs(this.#folder, this.#tabs);
  }
}
