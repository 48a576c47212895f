import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatepost import Call
from tests.support.people import Person, audit

BUILD = Call.shell("npm run build")


class Slow(Person):
    """Answers only when told to."""

    def __init__(self, *answers):
        super().__init__(*answers)
        self.is_asked, self.may_answer = asyncio.Event(), asyncio.Event()

    async def __call__(self, question):
        self.is_asked.set()
        await self.may_answer.wait()
        return super().__call__(question)


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 60))


async def yes(_):
    return True


@pytest.mark.parametrize("prompt", [yes, lambda _: True], ids=["async", "sync"])
def test_either_kind_of_caller_takes_either_kind_of_prompt(trusted, prompt):
    guard = trusted.guard(prompt=prompt)

    async def on_a_loop():
        return [guard.authorize(BUILD), await guard.authorize_async(BUILD)]

    assert [each.verdict for each in (guard.authorize(BUILD), *run(on_a_loop()))] == ["allow"] * 3


@pytest.mark.parametrize(("answer", "verdict"), [("session", "allow"), ("no", "deny")])
def test_parallel_asks_are_judged_again_so_one_answer_serves_all(trusted, answer, verdict):
    trusted.user_policy("checkpoints = false")
    guard = trusted.guard(prompt=(person := Slow(answer)))

    async def together():
        calls = asyncio.gather(*(guard.authorize_async(BUILD) for _ in range(50)))
        await person.is_asked.wait()
        assert (await guard.authorize_async(Call.shell("ls"))).verdict == "allow"
        person.may_answer.set()
        return await calls

    assert {decision.verdict for decision in run(together())} == {verdict}
    assert len(person.questions) == 1


def test_threads_and_subagents_are_asked_one_at_a_time(trusted):
    trusted.user_policy("checkpoints = false")
    screen = threading.Lock()

    def prompt(_):
        if is_free := screen.acquire(blocking=False):
            threading.Event().wait(0.02)
            screen.release()
        return is_free

    guard = trusted.guard(prompt=prompt)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda each: each.authorize(BUILD).verdict, [guard, guard.narrow()] * 4)) == {"allow"}


def test_parallel_calls_wait_for_the_question_of_trust(world):
    guard = world.guard(prompt=(person := Slow(True)))

    async def together():
        first = asyncio.ensure_future(guard.authorize_async(Call.shell("ls")))
        await person.is_asked.wait()
        second = asyncio.ensure_future(guard.authorize_async(Call.read("README.md")))
        await asyncio.wait([second], timeout=0.3)
        person.may_answer.set()
        return await asyncio.gather(first, second)

    assert [decision.verdict for decision in run(together())] == ["allow", "allow"]


def test_cancelling_withdraws_the_question_and_frees_the_turn(trusted):
    guard = trusted.guard(prompt=(person := Slow(True)))

    async def cancel_then_ask():
        first = asyncio.ensure_future(guard.authorize_async(Call.shell("make lint")))
        await person.is_asked.wait()
        first.cancel()
        await asyncio.wait([first])
        await asyncio.sleep(0)
        person.may_answer.set()
        return await guard.authorize_async(BUILD)

    assert run(cancel_then_ask()).verdict == "allow"
    assert person.subjects == ["npm run build"]


def test_a_yes_that_comes_after_cancelling_grants_nothing(trusted):
    is_asked, may_answer = threading.Event(), threading.Event()
    guard = trusted.guard(prompt=Person(lambda _: (is_asked.set(), may_answer.wait(60), "session")[-1], False))

    async def cancel():
        first = asyncio.ensure_future(guard.authorize_async(BUILD))
        await asyncio.to_thread(is_asked.wait, 60)
        first.cancel()
        await asyncio.wait([first])

    run(cancel())
    may_answer.set()
    assert guard.authorize(BUILD).verdict == "deny"
    assert "allow" not in [entry.verdict for entry in audit(trusted)]


def test_a_blocking_call_on_the_loop_of_an_open_question_is_denied_and_does_not_hang(trusted):
    guard = trusted.guard(prompt=(person := Slow(True)))

    async def both():
        first = asyncio.ensure_future(guard.authorize_async(BUILD))
        await person.is_asked.wait()
        blocking = [guard.authorize(Call.shell(command)) for command in ("make lint", "ls")]
        person.may_answer.set()
        return [*blocking, await first]

    assert [decision.verdict for decision in run(both())] == ["deny", "allow", "allow"]
