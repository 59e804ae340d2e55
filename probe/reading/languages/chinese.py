import re
from collections.abc import Iterator

from probe.reading.grammar import Grammar

_DIGITS = dict(zip("一二两兩三四五六七八九十", (1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10), strict=True))
_MEASURES = "个個只隻条條匹头頭辆輛位名张張把架艘台本件顶頂棵朵根支座杯瓶块塊部"
_NUMBER = re.compile(rf"(第)?([{''.join(_DIGITS)}]|\d{{1,2}})[{_MEASURES}]")
_DOERS = tuple("人孩子者员員手士生性")
_SIGNS_OF_SENTENCE = (*_DOERS, "的", "着", "著", "在")
_LIGHT = re.compile("(?:没有|沒有|[没沒不未])?[戴穿]|[没沒]有")


def _sides(*characters: str) -> str:
    return ", ".join(each + ending for each in characters for ending in "边邊侧側面方")


def segment(text: str) -> Iterator[tuple[str, str]]:
    """Numbers with their measure words are cut out first, since the dictionary joins them to what follows."""
    done = 0
    for found in _NUMBER.finditer(text):
        yield from _tagged(text[done : found.start()])
        count = _DIGITS.get(found[2]) or int(found[2])
        is_article = found[2] == "一" and not text.endswith(("只有", "仅", "僅", "恰好", "正好"), 0, found.start())
        yield found[0], f"ordinal {count}" if found[1] else "article" if is_article else f"number {count} {count}"
        done = found.end()
    yield from _tagged(text[done:])


def _tagged(text: str) -> Iterator[tuple[str, str]]:
    import rjieba

    role = ""
    tagged = [*rjieba.tag(text), ("", ""), ("", "")]
    # With no sign of a sentence this is one name, such as 停车标志, or Japanese written without kana.
    is_name = not any(word in GRAMMAR.roles or word.endswith(_SIGNS_OF_SENTENCE) for word, _ in tagged[:-3])
    for at, (word, tag) in enumerate(tagged[:-2]):
        before, after, further = (tagged[at + step][0] for step in (-1, 1, 2))
        # The dictionary has many a verb with its object as one word. Such a word stands beside its doer.
        is_deed = (after == "的" and further.endswith(_DOERS)) or before.endswith(("人", "不", "没", "沒", "正在"))
        is_object = role == "verb" or before.endswith(("有", "和", "或"))
        if word in GRAMMAR.roles:
            parts = [(word, "word")]
        elif light := _LIGHT.match(word):
            parts = [(light[0], "word"), *_tagged(word[light.end() :])]
        elif word[1:2] in ("着", "著", "在"):
            parts = [(word[:2], "verb"), *_tagged(word[2:])]
        elif len(word) > 1 and is_deed and not is_object and rjieba.tag(word[0])[0][1] == "v":
            parts = [(word[0], "verb"), (word[1:], "word")]
        elif len(word) > 1 and (word[-1] in "的上里裡旁" or (word[0] in "的有在不没沒" and tag != "n")):
            cut = -1 if word[-1] in "的上里裡旁" else 1
            parts = [*_tagged(word[:cut]), *_tagged(word[cut:])]
        elif word.endswith("色") or (tag == "a" and (len(word) > 1 or not is_name)):
            parts = [(word, "size")]
        else:
            is_verb = (tag == "v" or (len(word) == 1 and tag == "zg")) and role != "verb" and not is_name
            is_verb = after in ("着", "著") or (is_verb and not (is_object and after in ("的", "和", "或")))
            parts = [(word, "verb" if is_verb and after else "word")]
        role = "verb" if word in ("戴", "穿", "着", "著") else parts[-1][1]
        yield from parts


GRAMMAR = Grammar(
    "zh",
    {
        "request": """请, 請, 帮我, 幫我, 给我, 給我, 给我看, 給我看, 给我看看, 給我看看, 找, 找到, 找出, 找一下, 查找,
            寻找, 尋找, 搜索, 搜尋, 显示, 顯示, 展示, 我想看, 我想找, 我要, 我要找, 在哪里, 在哪裡""",
        "photo": "照片, 图片, 圖片, 相片, 图像, 圖像, 画面, 畫面, 图, 圖, 图中, 圖中",
        "filler": "很, 正在, 正, 都, 也, 了, 着, 著, 一起, 只有, 仅, 僅, 恰好, 正好, 任何, 们, 們, 位于, 位於, 是",
        "article": "这个, 這個, 那个, 那個, 这只, 這隻, 那只, 那隻, 这, 這, 那",
        "determiner": "所有, 所有的, 全部, 一些, 一群, 一堆, 一片, 一双, 一雙, 一副",
        "pronoun": "他, 她, 它, 他们, 他們",
        "anything": "东西, 東西",
        "and": "和, 与, 與, 跟, 及, 以及, 并且, 並且, 而且, 且, 但, 但是",
        "or": "或, 或者, 或是, 还是, 還是",
        "not": "不, 没, 沒, 未, 不是",
        "with": "有, 带, 帶, 带着, 帶著, 带有, 帶有",
        "without": """没有, 沒有, 无, 無, 不带, 不帶, 没带, 沒帶, 不含, 不戴, 没戴, 沒戴, 未戴, 没有戴, 沒有戴, 不穿,
            没穿, 沒穿, 未穿, 没有穿, 沒有穿""",
        "wear": "戴, 戴着, 戴著, 穿, 穿着, 穿著, 身穿, 佩戴, 头戴, 頭戴",
        "number 1 1": "单个, 單個, 单只, 單隻, 单独, 單獨, 单独的, 單獨的, 独自, 獨自",
        "number 2 2": "一对, 一對, 两, 兩",
        "number 3": "几个, 幾個, 几只, 幾隻, 许多, 許多, 很多, 多个, 多個, 多只",
        "least 0": "至少, 最少, 至少有",
        "least 1": "超过, 超過, 多于, 多於",
        "most 0": "最多, 至多, 不超过, 不超過",
        "most -1": "少于, 少於",
        "near": "旁, 旁边, 旁邊, 附近, 身边, 身邊, 边上, 邊上, 靠近, 挨着, 挨著",
        "above": "上方, 之上",
        "over": "上面, 上边, 上邊",
        "below": "下, 下方, 下面, 下边, 下邊, 底下, 之下",
        "inside": "里, 裡, 裏, 里面, 裡面, 里边, 中, 内, 內",
        "on": "上",
        "by": "被",
        "of": "的",
        "preposition": "在",
        "side left": _sides("左"),
        "side right": _sides("右"),
        "side top": "顶部, 頂部, 上部",
        "side bottom": "底部, 下部",
        "side middle": "中间, 中間, 中央",
        "side top left": "左上, 左上角, 左上方",
        "side top right": "右上, 右上角, 右上方",
        "side bottom left": "左下, 左下角, 左下方",
        "side bottom right": "右下, 右下角, 右下方",
        "extreme largest": "最大",
        "extreme smallest": "最小",
        "extreme leftmost": _sides("最左"),
        "extreme rightmost": _sides("最右"),
        "extreme highest": f"最高, {_sides('最上')}",
        "extreme lowest": f"最低, {_sides('最下')}",
        "ordinal": """最近, 最远, 最遠, 左数, 左數, 右数, 右數, 左起, 右起, 从左数, 從左數, 从左边数, 从右数, 从右边数,
            背景中, 远处, 遠處""",
        "beyond": f"之间, 之間, 对面, 對面, 写着, 寫著, {_sides('前', '后', '後')}",
    },
    script=re.compile("[\u3400-\u9fff]"),
    segment=segment,
)
