"""Loads the intervals of a SQLMesh project that are due on a date. Usage: sqlmesh_scd2.py PROJECT_DIRECTORY DATE"""

import sys

from sqlmesh import Context

if __name__ == "__main__":
    project_directory, date = sys.argv[1:]
    context = Context(paths=project_directory)
    if context.state_reader.get_environment("prod"):
        context.run(execution_time=date, end=f"{date} 00:00:00", skip_janitor=True)
    else:
        context.plan(execution_time=date, auto_apply=True, no_prompts=True, skip_tests=True)
