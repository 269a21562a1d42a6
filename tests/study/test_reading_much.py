"""What keeps long outputs and long studies quick costs no result and no memory."""

import weakref

from toy import Toy

from surefoot import Study


def test_a_limited_value_is_recorded_however_many_names_follow_it(tmp_path):
    train = "print('params: 7')\nfor n in range(700): print(f'acc_{n}=1')\nLOSS = 10.0\nprint('loss:', LOSS)\n"
    toy = Toy(tmp_path, files={"train.py": train}, limits={"params": {"max": 8}})
    assert toy.run(runs=1).history.runs[0].value("params") == 7


def test_a_server_that_loads_a_study_for_each_request_frees_the_old_copies(tmp_path):
    project = Toy(tmp_path).path
    Study.open(project)
    copies = [weakref.ref(Study.load(project).history) for _ in range(300)]
    assert sum(copy() is not None for copy in copies) < 150
