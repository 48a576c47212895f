"""A person at a prompt, who gives set answers and remembers what was asked."""


class Person:
    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def __call__(self, question):
        self.questions.append(question)
        answer = self.answers.pop(0)
        return answer(question) if callable(answer) else answer

    @property
    def subjects(self):
        return [question.subject for question in self.questions]


def audit(world):
    from gatepost.store.audit import AuditLog

    return list(AuditLog(str(world.state)).entries())
