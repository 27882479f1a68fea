"""conda_forge.py PREFIX SPEC...: installs packages, for those who have no conda."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix)


asyncio.run(install(sys.argv[1], sys.argv[2:]))
# rattler's threads can abort an interpreter that is shutting down.
os._exit(0)
