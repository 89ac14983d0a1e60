"""A bot on each chat service's own SDK, pointed at a mock. It runs until it is killed.

It shows a sign, echoes a message with a button, edits that, and takes the button away once it is pressed.
"""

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
    from slack_sdk.models.blocks import ActionsBlock, ButtonElement
    from slack_sdk.socket_mode import SocketModeClient
    from slack_sdk.socket_mode.response import SocketModeResponse

    def answer(client, request):
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        web, payload = client.web_client, request.payload
        if request.type == "interactive":
            channel, message = payload["channel"]["id"], payload["message"]
            web.chat_update(channel=channel, ts=message["ts"], text=message["text"], blocks=message["blocks"][:1])
            web.chat_postMessage(
                channel=channel, text=f"{payload['user']['id']} pressed {payload['actions'][0]['value']}"
            )
            return
        event = payload["event"]
        web.reactions_add(channel=event["channel"], timestamp=event["ts"], name="eyes")
        buttons = ActionsBlock(elements=[ButtonElement(text="Yes", action_id="yes", value="yes")])
        sent = web.chat_postMessage(
            channel=event["channel"], text=f"{event['user']} said {event['text']}", blocks=[buttons]
        )
        web.chat_update(channel=event["channel"], ts=sent["ts"], text="edited")
        web.reactions_remove(channel=event["channel"], timestamp=event["ts"], name="eyes")

    client = SocketModeClient(app_token, web_client=WebClient(token, base_url=url))
    client.socket_mode_request_listeners.append(answer)
    client.connect()
    threading.Event().wait()


async def telegram():
    from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup

    async with Bot(token, base_url=f"{url}/bot") as bot:
        offset = None
        while True:
            for update in await bot.get_updates(offset, timeout=1):
                offset, message = update.update_id + 1, update.message
                if press := update.callback_query:
                    await press.answer()
                    await press.edit_message_reply_markup()
                    await bot.send_message(press.message.chat.id, f"{press.from_user.id} pressed {press.data}")
                    continue
                await bot.send_chat_action(message.chat_id, "typing")
                buttons = InlineKeyboardMarkup([[InlineKeyboardButton("Yes", callback_data="yes")]])
                text = f"{message.from_user.id} said {message.text}"
                sent = await bot.send_message(message.chat_id, text, reply_markup=buttons)
                await bot.edit_message_text("edited", message.chat_id, sent.message_id)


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
            sign = {
                "robotCode": message.robot_code,
                "openMsgId": message.message_id,
                "openConversationId": message.conversation_id,
                "emotionName": "x",
                "textEmotion": {"emotionName": "x"},
            }
            robot.robot_reply_emotion_with_options(
                models.RobotReplyEmotionRequest().from_map(sign), headers, RuntimeOptions()
            )
            robot.batch_send_otowith_options(request, headers, RuntimeOptions())
            robot.robot_recall_emotion_with_options(
                models.RobotRecallEmotionRequest().from_map(sign), headers, RuntimeOptions()
            )
            return stream.AckMessage.STATUS_OK, "OK"

    bot = stream.DingTalkStreamClient(stream.Credential(app, token))
    # It would find its own address by dialling a public one.
    bot.get_host_ip = lambda: "127.0.0.1"
    bot.register_callback_handler(stream.ChatbotMessage.TOPIC, Echo())
    await bot.start()


def feishu():
    import lark_oapi as lark
    from lark_oapi.api.im import v1 as im
    from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse

    api = lark.Client.builder().app_id(app).app_secret(token).domain(url).build().im.v1

    def send(chat, kind, content):
        body = (
            im.CreateMessageRequestBody.builder().receive_id(chat).msg_type(kind).content(json.dumps(content)).build()
        )
        return api.message.create(
            im.CreateMessageRequest.builder().receive_id_type("chat_id").request_body(body).build()
        )

    def answer(data):
        sender, message = data.event.sender.sender_id.open_id, data.event.message
        emoji = im.CreateMessageReactionRequestBody.builder().reaction_type(
            im.Emoji.builder().emoji_type("Typing").build()
        )
        reaction = im.CreateMessageReactionRequest.builder().message_id(message.message_id).request_body(emoji.build())
        sign = api.message_reaction.create(reaction.build()).data.reaction_id
        sent = send(message.chat_id, "text", {"text": f"{sender} said {json.loads(message.content)['text']}"})
        button = {"tag": "button", "text": {"tag": "plain_text", "content": "Yes"}, "value": {"action": "yes"}}
        send(message.chat_id, "interactive", {"elements": [{"tag": "action", "actions": [button]}]})
        edit = im.UpdateMessageRequestBody.builder().msg_type("text").content(json.dumps({"text": "edited"})).build()
        api.message.update(
            im.UpdateMessageRequest.builder().message_id(sent.data.message_id).request_body(edit).build()
        )
        removal = im.DeleteMessageReactionRequest.builder().message_id(message.message_id).reaction_id(sign)
        api.message_reaction.delete(removal.build())

    def pressed(data):
        press = data.event
        card = im.PatchMessageRequestBody.builder().content("{}").build()
        api.message.patch(
            im.PatchMessageRequest.builder().message_id(press.context.open_message_id).request_body(card).build()
        )
        send(
            press.context.open_chat_id,
            "text",
            {"text": f"{press.operator.open_id} pressed {press.action.value['action']}"},
        )
        return P2CardActionTriggerResponse({})

    handlers = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(answer)
    events = handlers.register_p2_card_action_trigger(pressed).build()
    lark.ws.Client(app, token, lark.LogLevel.WARNING, events, domain=url).start()


if started := {"slack": slack, "telegram": telegram, "dingtalk": dingtalk, "feishu": feishu}[service]():
    asyncio.run(started)
