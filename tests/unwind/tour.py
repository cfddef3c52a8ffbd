"""What must hold for the stacks at every instruction of programs/tour.c."""

import re

# The C library's part of a stack has names only where its symbols are installed.
ROOTED = re.compile(r"_start;[^;]+;[^;]+;main;tour(;|$)")


def frames(stack):
    return stack.removeprefix("cut;").split(";")


def check_tour(case, output, keeps_frame_pointers, lost_steps=0):
    steps = [line.split("\t") for line in output.splitlines()]
    lost = [step[0] for step in steps if step[0].startswith("cut;")]
    case.assertLessEqual(len(lost), lost_steps, set(lost))
    steps = [step for step in steps if step[0] not in lost]
    whole = {step[0] for step in steps}
    case.assertFalse([stack for stack in whole if not ROOTED.match(stack)])
    for pattern in ("tour;called_back;qsort@plt$", "tour;called_back;.*;compare$",
                    r"tour;through_vdso;\w*clock_gettime;[^;]+$", "tour;realigned;leaf$",
                    "tour;interrupted;.*;handler;leaf$"):
        case.assertTrue(any(re.search(pattern, stack) for stack in whole), pattern)

    for step in steps:
        true = frames(step[0])
        for stack in step[1:]:
            if not stack.startswith("cut;"):
                case.assertEqual(frames(stack), true, step)
        case.assertEqual(frames(step[1]), true[-len(frames(step[1])):])
    case.assertTrue(any(step[1].startswith("cut;") for step in steps))
    if keeps_frame_pointers:
        own = [step for step in steps if re.search("tour(;realigned;leaf)?$", step[0])]
        case.assertFalse([step for step in own if step[3].startswith("cut;")])
