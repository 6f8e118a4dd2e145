import { COMMON_WORDS } from "../memory/terms.ts";

type Candidate = { name: string; description: string };

/** The best first; equals keep their order. */
export function rankByRelevance(query: string, candidates: Candidate[]): { name: string; score: number }[] {
  const texts = candidates.map(({ name, description }) => `${name} ${description}`);
  const scores = relevance(query, texts);
  return candidates.map(({ name }, at) => ({ name, score: scores[at] ?? 0 })).sort((a, b) => b.score - a.score);
}

/** How near `query` is to each text, from 0 to 1: the cosine of their TF-IDF vectors. */
export function relevance(query: string, texts: string[]): number[] {
  const documents = texts.map(countTerms);
  const holders = new Map<string, number>();
  for (const terms of documents) for (const term of terms.keys()) holders.set(term, (holders.get(term) ?? 0) + 1);
  const weighed = (terms: Map<string, number>): Map<string, number> =>
    new Map(
      [...terms].map(([term, count]) => [
        term,
        (1 + Math.log(count)) * Math.log(1 + texts.length / (holders.get(term) ?? 1)),
      ]),
    );
  const length = (vector: Map<string, number>): number =>
    Math.sqrt([...vector.values()].reduce((sum, weight) => sum + weight ** 2, 0));
  const wanted = weighed(countTerms(query));
  const scale = length(wanted);
  return documents.map(weighed).map((vector) => {
    const shared = [...vector].reduce((sum, [term, weight]) => sum + weight * (wanted.get(term) ?? 0), 0);
    return shared && shared / (scale * length(vector));
  });
}

/** Words without their commonest endings, the parts of identifiers, and pairs of Chinese and Japanese characters. */
function countTerms(text: string): Map<string, number> {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase();
  const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu;
  const pairs = [...spaced.matchAll(new RegExp(`(?=(${unspaced.source}{2}))`, "gu"))].map(([, pair = ""]) => pair);
  const words = (spaced.replace(unspaced, " ").match(/[\p{L}\p{N}]{2,}/gu) ?? []).filter(
    (word) => !COMMON_WORDS.has(word),
  );
  const counts = new Map<string, number>();
  for (const term of [...pairs, ...words.map((word) => word.replace(/(?<=.{3})(ies|ings?|ers?|ed|es|[esy])$/, ""))]) {
    counts.set(term, (counts.get(term) ?? 0) + 1);
  }
  return counts;
}
