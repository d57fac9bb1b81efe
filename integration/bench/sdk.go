//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// For each line of its input, each of these runs a command, and prints how many nanoseconds that took.
const (
	pythonClient = `
import sys, time, cordon
with cordon.Sandbox() as box:
    for _ in sys.stdin:
        began = time.perf_counter_ns()
        assert box.run(["true"]).exit_code == 0
        print(time.perf_counter_ns() - began, flush=True)`
	asyncioClient = `
import asyncio, sys, time, cordon.aio
async def main():
    async with cordon.aio.Sandbox() as box:
        for _ in sys.stdin:
            began = time.perf_counter_ns()
            assert (await box.run(["true"])).exit_code == 0
            print(time.perf_counter_ns() - began, flush=True)
asyncio.run(main())`
	nodeClient = `
import { createInterface } from "node:readline";
const { Sandbox } = await import(process.env.SDK + "/node/lib/index.js");
const box = await Sandbox.open();
for await (const _ of createInterface({ input: process.stdin })) {
  const began = process.hrtime.bigint();
  if ((await box.run(["true"])).exitCode !== 0) process.exit(1);
  console.log(String(process.hrtime.bigint() - began));
}
await box.close();`
)

// sdk takes the packages from the checkout that it is run in.
func sdk(b *bench) error {
	dir := filepath.Join(b.top, "sdk")
	err := errors.Join(
		os.CopyFS(filepath.Join(dir, "python/cordon"), os.DirFS("sdk/python/cordon")),
		os.CopyFS(filepath.Join(dir, "node/lib"), os.DirFS("sdk/node/lib")),
		os.WriteFile(filepath.Join(dir, "node/package.json"), []byte(`{"type": "module"}`), 0o644))
	if err != nil {
		return err
	}
	// One at a time, since sandboxes that share a workspace wait for each other's restore points.
	for _, client := range [][]string{
		{"Python", "/usr/bin/python3", "-c", pythonClient},
		{"Python, asyncio", "/usr/bin/python3", "-c", asyncioClient},
		{"TypeScript", "node", "--input-type=module", "-e", nodeClient},
	} {
		cmd := b.command(client[1:]...)
		cmd.Env = append(cmd.Env, "CORDON_BIN="+b.cordon, "SDK="+dir, "PYTHONPATH="+filepath.Join(dir, "python"))
		if err := b.raceClient(client[0], cmd); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) raceClient(name string, cmd *exec.Cmd) error {
	peer, err := b.bubblewrap("true")
	if err != nil {
		return err
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	measure := func() (elapsed time.Duration, err error) {
		fmt.Fprintln(in)
		_, err = fmt.Fscanln(out, &elapsed)
		return elapsed, err
	}
	err = b.race("`true` in an open sandbox", b.rounds, peer, contender{name: name, measure: measure})
	return errors.Join(err, in.Close(), cmd.Wait())
}
