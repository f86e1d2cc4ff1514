"""Usage: embed.py MODEL PASSAGES FILE

Embeds so many of WordNet's definitions, drawn at random, and questions that ask for some of them.
It runs in an environment of its own, which datasets.py makes.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

WORDNET = Path("/usr/share/wordnet")
QUESTIONS = 1000
FORMS = {
    "noun": ("what is {}?", "meaning of {}", "{} definition"),
    "verb": ("what does it mean to {}?", "how to {}", "to {}"),
    "adj": ("what does {} mean?", "when is something {}?", "{}"),
    "adv": ("what does {} mean?", "{}"),
}


def entries() -> Iterator[tuple[str, str]]:
    """Each synset as a question about its first word, and its definition with the examples."""
    for part, forms in FORMS.items():
        lines = (WORDNET / f"data.{part}").read_text(encoding="ascii").splitlines()
        for number, line in enumerate(lines):
            head, _, gloss = line.partition(" | ")
            if gloss:
                word = head.split()[4].partition("(")[0].replace("_", " ")
                yield forms[number % len(forms)].format(word), gloss.strip()


def main() -> None:
    name, count, path = sys.argv[1:]
    everything = list(entries())
    drawn = [everything[i] for i in np.random.default_rng(0).permutation(len(everything))]
    model = SentenceTransformer(f"sentence-transformers/{name}", device="cpu")
    queries, rows = (
        model.encode(texts, batch_size=64, normalize_embeddings=True)
        for texts in (
            [question for question, _ in drawn[:QUESTIONS]],
            [passage for _, passage in drawn[: int(count)]],
        )
    )
    np.savez(path, rows=rows, queries=queries)


if __name__ == "__main__":
    main()
