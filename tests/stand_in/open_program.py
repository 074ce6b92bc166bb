"""A stand-in that a user has open, with unsaved work, behind python-reapy's two protocols.

It listens on loopback ports of the system's choosing, and prints them. Run as a module, with the
user's project and any quirks as arguments.
"""

import json
import select
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from stand_in.program import Program, Tab

program, actions = Program(sys.argv[2:]), {}
program.replace([Tab(sys.argv[1])])
program.tabs.append(Tab())
program.engine.lua.execute(b"reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, 0), 'D_VOL', 0.123)")
listener = socket.create_server(("127.0.0.1", 0))


class WebInterface(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/state":
            tabs = [[tab.path, tab.project.text, tab.ext_state != {}] for tab in program.tabs]
            front = program.tabs.index(program.engine.daw)
            text = json.dumps({"tabs": tabs, "front": front, "actions": len(actions)})
        else:
            assert self.path == "/_/GET/EXTSTATE/reapy/server_port"
            text = f"EXTSTATE\treapy\tserver_port\t{listener.getsockname()[1]}\n"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def perform(name, arguments):
    match name, *arguments:
        case ["_get_api_names"]:
            return ["AddRemoveReaScript", "Main_OnCommand"]
        case "AddRemoveReaScript", True, 0, path, _:
            actions[55000] = Path(path)
            return 55000
        case "AddRemoveReaScript", False, 0, path, _:
            return actions.pop(55000) == Path(path)
        case "Main_OnCommand", number, 0:
            return program.run(actions[number])
    raise AssertionError((name, arguments))


def send(client, data):
    client.sendall(len(data).to_bytes(8, "little") + data)


web = HTTPServer(("127.0.0.1", 0), WebInterface)
threading.Thread(target=web.serve_forever, daemon=True).start()
print(web.server_port, listener.getsockname()[1], flush=True)
clients = []
while sys.stdin not in (ready := select.select([sys.stdin, listener, *clients], [], [], 0.002)[0]):
    for client in ready:
        if client is listener:
            clients.append(listener.accept()[0])
            send(clients[-1], b"address")
        elif size := int.from_bytes(client.recv(8, socket.MSG_WAITALL), "little"):
            request = json.loads(client.recv(size, socket.MSG_WAITALL))
            value = perform(request["function"]["name"], request["input"]["args"])
            send(client, json.dumps({"type": "result", "value": value}).encode())
        else:
            clients.remove(client)
    program.tick()
