"""Lets one blocking routine serve sync and async callers, with a prompt of either kind."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from typing import TypeVar

from gatepost.guard.consent import Prompt, Question

Result = TypeVar("Result")
Ask = Callable[[Question], object]


def blocking(prompt: Prompt) -> Ask:
    def ask(question: Question) -> object:
        reply = prompt(question)
        return _in_thread(lambda: asyncio.run(_awaited(reply))).result() if inspect.isawaitable(reply) else reply

    return ask


async def in_thread(routine: Callable[[], Result]) -> Result:
    """A thread of its own, since any number of these may be waiting for a person, and a pool would run dry."""
    return await asyncio.wrap_future(_in_thread(routine))


async def with_prompt(routine: Callable[[Ask | None], Result], prompt: Prompt | None) -> Result:
    """Runs the routine off the event loop, and an async prompt on it. Cancelling withdraws the question."""
    loop = asyncio.get_running_loop()
    cancelled = threading.Event()
    shown: list[Future[object]] = []

    def ask(question: Question) -> object:
        if cancelled.is_set() or prompt is None:
            raise CancelledError
        if not inspect.isawaitable(reply := prompt(question)):
            return reply
        shown.append(asyncio.run_coroutine_threadsafe(_awaited(reply), loop))
        return shown[-1].result()

    try:
        return await in_thread(lambda: routine(prompt and ask))
    finally:
        cancelled.set()
        for waiting in shown:
            waiting.cancel()


async def _awaited(reply: Awaitable[object]) -> object:
    return await reply


def _in_thread(routine: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(routine())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
