"""Languages of which only the commonest function words are known."""

import re

from probe.reading.grammar import Grammar

ITALIAN = Grammar(
    "it",
    {
        "request": "mostrami, trova, cerca",
        "photo": "foto, immagine, immagini",
        "article": "un, uno, una, un', il, lo, la, l', i, gli, le",
        "relative": "che",
        "and": "e, ma",
        "or": "o",
        "not": "non",
        "with": "con",
        "without": "senza",
        "of": "di, del, della, dei, dell'",
        "on": "su, sul, sulla, sull'",
        "inside": "in, nel, nella, nell'",
        "preposition": "a, al, alla, da, per",
    },
    numerals="due tre quattro cinque",
    spelling=re.compile(r"(tt|zz|cc|gg)[oaie]$|[ìò]"),
    participle=re.compile(r"\w[ae]ndo$"),
    joiners=("di", "da"),
)
PORTUGUESE = Grammar(
    "pt",
    {
        "request": "mostre, mostre me, mostra me, encontre, procure",
        "photo": "foto, fotos, imagem, imagens",
        "article": "um, uma, uns, umas, o, a, os, as",
        "relative": "que",
        "and": "e, mas",
        "or": "ou",
        "not": "não",
        "with": "com",
        "without": "sem",
        "of": "de, do, da, dos, das",
        "on": "em, no, na, num, numa, sobre",
        "preposition": "para, por, ao",
    },
    numerals="dois três quatro cinco",
    spelling=re.compile(r"[ãõ]|[ln]h[oa]"),
    participle=re.compile(r"\w[aei]ndo$"),
    joiners=("de",),
)
DUTCH = Grammar(
    "nl",
    {
        "request": "toon, zoek, vind",
        "photo": "foto, foto's, afbeeldingen",
        "article": "een, de, het",
        "and": "en, maar",
        "or": "of",
        "not": "niet",
        "no": "geen",
        "with": "met",
        "without": "zonder",
        "of": "van",
        "on": "op, aan",
        "inside": "in",
        "near": "naast, bij",
    },
    numerals="twee drie vier vijf",
    spelling=re.compile(r"ij|aa|oe[dk]|ond$"),
    finite=re.compile(r"(t|en)$"),
)
# The article is written as one word with its noun, and `tokens.py` parts them.
ARABIC = Grammar(
    "ar",
    {
        "request": "أرني, ابحث عن",
        "article": "ال",
        "and": "و",
        "or": "أو",
        "with": "مع",
        "without": "بدون, بلا, دون",
        "on": "على",
        "inside": "في",
        "near": "بجانب, قرب",
        "above": "فوق",
        "below": "تحت",
        "preposition": "من, إلى",
    },
    script=re.compile("[\u0621-\u064a]"),
    participle=re.compile(r"^ي\w{3}"),
    joiners=("",),
)
UNKNOWN = Grammar("und", {}, script=re.compile("[\u0370-\u1cff\uac00-\ud7af]"))
