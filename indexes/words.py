"""Cuts English, Chinese and names such as `ImageScaleBy` or `wan2_2_14B` into comparable tokens."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

from snowballstemmer.english_stemmer import EnglishStemmer  # type: ignore[import-untyped]

MAX_CACHED_WORDS = 100_000

_RUN = re.compile(
    r"[A-Za-z0-9]+(?:\.\d+[A-Za-z0-9]*)*|[\u3400-\u9fff]+|[^\W\x00-\x7f\u3400-\u9fff]+|[\n.;。]"
)
_PART = re.compile(
    r"(?i:(?:t|i|v|s|r|ti|ia|flf|ref)2[iva](?![a-z])|(?<!\d)[23]d(?![a-z])|(?:fp|bf|int)\d+|\d+(?:\.\d+)?[bkp]\b)"
    r"|\d+(?:\.\d+)?|[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+"
)
_VERSION = re.compile(r"(\d)(?<!\d\d)[_-](\d)(?![\dA-Za-z])")
_NOISE = re.compile(r"(?i:comfy[ _-]?ui|\.(?:safetensors|ckpt|pth)\b|['’]s\b)")
_ARTICLES = frozenset(("a", "an", "the", "my", "your"))
# The traditional characters of the glossary's commonest words, each with its simplified form.
_TRADITIONAL = (
    "圖图畫画視视頻频聲声樂乐語语詞词臉脸體体顏颜換换轉转編编輯辑縮缩邊边緣缘層层節节點点載载儲储導导"
    "預预覽览顯显檢检測测識识別别複复復复製制動动態态幀帧補补鏡镜頭头風风寫写實实線线勢势繪绘擴扩張张"
    "銳锐細细質质調调對对階阶聯联結结併并離离選选擇择數数據据訓训練练條条樣样機机記记憶忆遠远說说話话"
    "標标籤签題题寬宽長长傳传產产廣广場场裝装飾饰隨随種种屬属參参讀读檔档夾夹訊讯將将這这個个麼么為为與与"
    "讓让從从給给嗎吗幫帮間间時时會会級级錄录強强環环紋纹貼贴網网壓压無无縫缝變变虛虚摳抠單单雙双關关鍵键"
)
_SIMPLIFIED = str.maketrans(_TRADITIONAL[::2], _TRADITIONAL[1::2])

#: The token between two sentences, across which no phrase is read.
STOP = "."

_stemmer = EnglishStemmer()
_stemming = threading.Lock()


def is_chinese(token: str) -> bool:
    return "\u3400" <= token[0] <= "\u9fff"


def tokens(text: str) -> tuple[list[str], list[str]]:
    """Stems and single Chinese characters in order; and the words of names run together, as people type them."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIMPLIFIED)
    text = _NOISE.sub(" ", text.replace("LoRA", "Lora"))
    found: list[str] = []
    joined: list[str] = []
    for run in _RUN.findall(_VERSION.sub(lambda version: ".".join(version.groups()), text)):
        parts, wholes = _split(run)
        found += parts
        joined += wholes
    return found, joined


@lru_cache(MAX_CACHED_WORDS)
def _split(run: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if run in "\n.;。":
        return (STOP,), ()
    if is_chinese(run):
        return tuple(run), ()
    if run.lower() in _ARTICLES:
        return (), ()
    parts = _PART.findall(run) or [run]
    wholes = {run, *map("".join, pairwise(parts))} if len(parts) > 1 else set()
    return tuple(_stem(part.lower()) for part in parts), tuple(
        _stem(whole.lower()) for whole in sorted(wholes)
    )


@lru_cache(MAX_CACHED_WORDS)
def _stem(word: str) -> str:
    # Short words are mostly abbreviations, such as "fps"; but "fly" must meet "flying".
    if (len(word) <= 3 and not word.endswith("y")) or not word.isalpha():
        return word
    # The stemmer would make these the same as "anime", "animate", "generate" and "like".
    if word in ("anime", "anima", "animal", "general", "likeness"):
        return f"{word}_"
    with _stemming:
        return str(_stemmer.stemWord(word))


def spelled_out(name: str) -> str:
    """`ComfyUI-ImageScale_v2` as `Image Scale v2`."""
    return " ".join(re.sub(r"[_-]|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", _NOISE.sub(" ", name)).split())
