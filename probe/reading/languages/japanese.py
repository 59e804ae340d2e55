import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from probe.reading.grammar import Grammar

_DIGITS = {digit: count for count, digit in enumerate("一二三四五六七八九十", 1)}
_NUMBER = re.compile(rf"([{''.join(_DIGITS)}]|\d{{1,2}})(?:[匹頭羽人台個本枚冊つ両名機隻杯脚]|(番目))(目)?")
_WEARING = ("かぶる", "被る", "着る", "着ける", "つける", "履く", "はく", "かける", "する", "締める")


@cache
def _tokenizer() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer()


def segment(text: str) -> Iterator[tuple[str, str]]:
    done = 0
    for found in _NUMBER.finditer(text):
        yield from _tagged(text[done : found.start()])
        count = _DIGITS.get(found[1]) or int(found[1])
        yield found[0], f"ordinal {count}" if found[2] or found[3] else f"number {count} {count}"
        done = found.end()
    yield from _tagged(text[done:])


def _tagged(text: str) -> list[tuple[str, str]]:
    """A verb is one word with its endings, other than its negation."""
    found: list[tuple[str, str]] = []
    for token in _tokenizer().tokenize(text):
        word, (kind, detail, *_) = token.surface, token.part_of_speech.split(",")
        before, role = found[-1] if found else ("", "")
        if token.base_form in ("ない", "ぬ", "ん") and role in ("verb", "wear", "be", "not"):
            stem = before.removesuffix("い") if before.endswith(("てい", "でい")) else before
            found[-1:] = [(stem, role), (before[len(stem) :] + word, "not")]
        elif word == "人" and before == "の" and len(found) > 1 and found[-2][0] in ("男", "女"):
            found[-2:] = [(found[-2][0] + before + word, "word")]
        elif role in ("verb", "wear", "be", "not") and (
            kind == "助動詞" or (kind == "動詞" and detail != "自立") or (detail == "接続助詞" and word in "てで")
        ):
            found[-1] = (before + word, role)
        elif token.base_form == "する" and role == "word" and before not in GRAMMAR.roles:
            found[-1] = (before + word, "wear" if before == "着用" else "verb")
        elif kind == "動詞" and word not in GRAMMAR.roles:
            is_being = token.base_form in ("いる", "ある", "写る", "映る")
            found.append((word, "be" if is_being else "wear" if token.base_form in _WEARING else "verb"))
        elif kind in ("形容詞", "連体詞") or detail == "形容動詞語幹" or word.endswith("色"):
            found.append((word, "size"))
        else:
            found.append((word, "filler" if kind in ("助詞", "助動詞", "副詞") else "word"))
    return found


GRAMMAR = Grammar(
    "ja",
    {
        "request": """探して, さがして, 探す, 見せて, みせて, 見つけて, 検索, 検索して, 表示, 表示して, 見たい,
            探してください, 見せてください, 見つけてください, 検索してください, 表示してください, 探しています,
            ください, どこ, どこですか""",
        "photo": "写真, 画像, 画面",
        "filler": "だけ, のみ, たった, ちょうど, たち, です",
        "article": "その, この, あの",
        "determiner": "すべての, 全ての",
        "pronoun": "彼, 彼女",
        "nothing": "何も",
        "nobody": "誰も",
        "topic": "が, は",
        "and": "と, や, そして",
        "or": "か, も, または, あるいは, もしくは",
        "not": "ではない, じゃない, でない, くない",
        "with": "付き, つき, あり, と一緒, と一緒に",
        "without": "ない, 無い, なし, 無し, 抜き, 以外, 未着用",
        "number 1 1": "ひとり, ひとつ, 単独",
        "number 2 2": "ふたり, ふたつ, 両",
        "number 2": "複数",
        "number 3": "たくさん, 多く, 数匹, 数人, 数台",
        "least 0": "少なくとも, 以上",
        "most 0": "以下, 最大で",
        "most -1": "未満",
        "near": "隣, となり, 横, そば, 近く, 付近",
        "above": "上方, 真上",
        "over": "上",
        "below": "下, 下方, 真下",
        "inside": "中, 内",
        "of": "の",
        "preposition": "を, に, で, へ, から",
        "side left": "左, 左側",
        "side right": "右, 右側",
        "side top": "上部",
        "side bottom": "下部",
        "side middle": "中央, 真ん中",
        "side top left": "左上",
        "side top right": "右上",
        "side bottom left": "左下",
        "side bottom right": "右下",
        "extreme largest": "一番大きい, 一番大きな, いちばん大きい, 最も大きい, 最も大きな, 最大",
        "extreme smallest": "一番小さい, 一番小さな, いちばん小さい, 最も小さい, 最も小さな, 最小",
        "extreme leftmost": "一番左, 最も左, 左端",
        "extreme rightmost": "一番右, 最も右, 右端",
        "extreme highest": "一番上, 最も上",
        "extreme lowest": "一番下, 最も下",
        "ordinal": "左から, 右から, 上から, 下から, 最初, 最後, 一番近い, 一番遠い, 背景, 奥",
        "beyond": "前, 手前, 後ろ, 背後, 間, 向かい, より, と書かれた, と書いてある",
    },
    script=re.compile("[\u3041-\u30ff]"),
    segment=segment,
    verb_last=True,
)
