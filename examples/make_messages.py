"""Writes messages.csv. Every message in it is made up, by filling in templates at random."""

import random
import re
from pathlib import Path

import pandas as pd

ROWS = 800
SPAM_SHARE = 0.25

PHRASES = {
    "ham": [
        "{hello} are we still on for {event} {when}?",
        "running late, be at {place} in {few} minutes",
        "can you pick up {thing} on the way home",
        "call me when you are free {when}",
        "thanks for {event}, it was lovely",
        "I left {thing} at {place}, sorry",
        "did we win? I missed the end",
        "your parcel came, I put it by the door",
        "{hello} I owe you £{few} for {thing}",
        "text me when you get to {place}",
        "{offer} sounds like a scam to me",
    ],
    "spam": [
        "{hello} you have won {prize}",
        "call {phone} {when} to claim {prize}",
        "{offer} for a short time only",
        "text WIN to {code} for {prize}",
        "your parcel is on hold, pay £{few} to release it",
        "your account will close {when} unless you confirm your details",
        "URGENT: {offer}, reply YES",
        "{hello} this is my new number, can you send £{few}0",
    ],
    "either": ["let me know", "don't forget", "thanks", "see you {when}", "good news", "please reply"],
    "hello": ["hi", "hey", "hello", "good morning,", "hi there,"],
    "event": ["lunch", "dinner", "the film", "football", "the meeting", "coffee"],
    "when": ["today", "tonight", "tomorrow", "now", "on Friday", "this week"],
    "place": ["the station", "the office", "school", "the gym", "your place"],
    "thing": ["milk", "the tickets", "my phone", "the keys", "some cash"],
    "prize": ["a free holiday", "£{few}00 cash", "a new phone", "two free tickets", "a gift card"],
    "offer": ["a cheap loan", "free ringtones", "half price insurance", "a guaranteed bonus"],
}
DIGITS = {"few": 1, "code": 5, "phone": 6}

draw = random.Random(0)


def phrase(kind: str) -> str:
    if kind in DIGITS:
        return "".join(draw.choices("123456789", k=DIGITS[kind]))
    return re.sub(r"{(\w+)}", lambda slot: phrase(slot[1]), draw.choice(PHRASES[kind]))


def mistyped(word: str) -> str:
    at = draw.randrange(len(word))
    return word[:at] + word[at + 1 :] if len(word) > 3 and draw.random() < 0.08 else word


def message(label: str) -> str:
    # Some messages borrow a phrase from the other side, so that no word settles the matter.
    other = "ham" if label == "spam" else "spam"
    kinds = [label, *draw.choices([label, "either", other], weights=[10, 10, 1], k=draw.randint(1, 2))]
    draw.shuffle(kinds)
    text = " ".join(map(mistyped, ". ".join(map(phrase, kinds)).replace("?.", "?").split()))
    return text[0].upper() + text[1:]


labels = ["spam" if draw.random() < SPAM_SHARE else "ham" for _ in range(ROWS)]
table = pd.DataFrame({"message": map(message, labels), "label": labels}).drop_duplicates("message")
table.to_csv(Path(__file__).with_name("messages.csv"), index=False)
