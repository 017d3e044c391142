"""A pandas UDF with asyncio and the `openai` client, tuned by hand to a service's slots and its quota of tokens."""

from collections.abc import Callable, Iterator

import pandas as pd


def asker(url: str, prompt: str, slots: int, per_minute: float) -> Callable[..., Iterator[pd.Series]]:
    """`slots` and `per_minute` are one task's share."""

    def ask_all(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        import asyncio
        import time

        import openai

        client = openai.AsyncOpenAI(base_url=url.removesuffix("/chat/completions"), api_key="none", max_retries=10)
        left, counted_at = 0.98 * per_minute, time.monotonic()

        async def pay(tokens: float) -> None:
            nonlocal left, counted_at
            now = time.monotonic()
            left, counted_at = min(per_minute, left + (now - counted_at) * per_minute / 60) - tokens, now
            await asyncio.sleep(max(0, -left) * 60 / per_minute)

        async def work(waiting: Iterator[tuple[int, str]], answers: list[str | None]) -> None:
            for row, text in waiting:
                message = prompt.format(text=text)
                await pay(8 + len(message) // 3 + 53)  # the server's own count, and the mean answer
                reply = await client.chat.completions.create(model="m", messages=[{"role": "user", "content": message}])
                answers[row] = reply.choices[0].message.content

        async def ask(texts: list[str]) -> list[str | None]:
            answers: list[str | None] = [None] * len(texts)
            waiting = enumerate(texts)
            await asyncio.gather(*(work(waiting, answers) for _ in range(slots)))
            return answers

        with asyncio.Runner() as runner:
            for batch in batches:
                yield pd.Series(runner.run(ask(batch.tolist())))
            runner.run(client.close())

    return ask_all
