"""An echo bot on each chat service's own SDK, pointed at a mock. It runs until it is killed."""

# Two of the SDKs have no types.
# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code="import-untyped, misc, union-attr"
# ruff: noqa: ANN001, ANN201, ANN202

import asyncio
import json
import os
import sys
import threading

service, url, app, token, app_token = sys.argv[1:]


def slack():
    from slack_sdk import WebClient
    from slack_sdk.socket_mode import SocketModeClient
    from slack_sdk.socket_mode.response import SocketModeResponse

    def answer(client, request):
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        event = request.payload["event"]
        client.web_client.chat_postMessage(channel=event["channel"], text=f"{event['user']} said {event['text']}")

    client = SocketModeClient(app_token, web_client=WebClient(token, base_url=url))
    client.socket_mode_request_listeners.append(answer)
    client.connect()
    threading.Event().wait()


async def telegram():
    from telegram import Bot

    async with Bot(token, base_url=f"{url}/bot") as bot:
        offset = None
        while True:
            for update in await bot.get_updates(offset, timeout=1):
                offset, message = update.update_id + 1, update.message
                await bot.send_message(message.chat_id, f"{message.from_user.id} said {message.text}")


async def dingtalk():
    os.environ["DINGTALK_OPENAPI_ENDPOINT"] = url
    import dingtalk_stream as stream
    from alibabacloud_dingtalk.robot_1_0 import client, models
    from alibabacloud_tea_openapi.models import Config
    from alibabacloud_tea_util.models import RuntimeOptions

    class Echo(stream.ChatbotHandler):
        async def process(self, callback):
            message = stream.ChatbotMessage.from_dict(callback.data)
            text = json.dumps({"content": f"{message.sender_staff_id} said {message.text.content.strip()}"})
            request = models.BatchSendOTORequest("sampleText", text, message.robot_code, [message.sender_staff_id])
            headers = models.BatchSendOTOHeaders(x_acs_dingtalk_access_token=bot.get_access_token())
            robot = client.Client(Config(protocol="http", endpoint=url.removeprefix("http://")))
            robot.batch_send_otowith_options(request, headers, RuntimeOptions())
            return stream.AckMessage.STATUS_OK, "OK"

    bot = stream.DingTalkStreamClient(stream.Credential(app, token))
    # It would find its own address by dialling a public one.
    bot.get_host_ip = lambda: "127.0.0.1"
    bot.register_callback_handler(stream.ChatbotMessage.TOPIC, Echo())
    await bot.start()


def feishu():
    import lark_oapi as lark
    from lark_oapi.api.im.v1 import CreateMessageRequest, CreateMessageRequestBody

    def answer(data):
        sender, message = data.event.sender.sender_id.open_id, data.event.message
        content = json.dumps({"text": f"{sender} said {json.loads(message.content)['text']}"})
        body = CreateMessageRequestBody.builder().receive_id(message.chat_id).msg_type("text").content(content).build()
        api = lark.Client.builder().app_id(app).app_secret(token).domain(url).build()
        api.im.v1.message.create(CreateMessageRequest.builder().receive_id_type("chat_id").request_body(body).build())

    events = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(answer).build()
    lark.ws.Client(app, token, lark.LogLevel.WARNING, events, domain=url).start()


if started := {"slack": slack, "telegram": telegram, "dingtalk": dingtalk, "feishu": feishu}[service]():
    asyncio.run(started)
