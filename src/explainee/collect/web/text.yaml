# Every word that participants read. To edit or translate it, copy this file beside your
# configuration and name it as `study_kit: {text: FILE}`. What you leave out keeps these words.
# It is plain text: an empty line starts a paragraph. Keep each {placeholder}.

language: en
direction: ltr # or rtl
title: How does an AI see pictures?

consent: |
  This research asks how people understand an AI that names what is in a picture. It takes about {minutes} minutes.

  We record your answers and how long each took. If a recruitment site sent you here, we keep your id there, and use it only to pay you and to let you withdraw. Answers may be published, without that id.

  Taking part is voluntary. You can stop at any time by closing this page.

  [Add the researcher's name, a contact address and the ethics approval.]
agree: I agree to take part
decline: I do not agree
declined: You are not taking part, and nothing was recorded. You can close this page.
jatos: # JATOS records a visit before anyone consents. There, these extend and replace the above
  consent: This study runs on a JATOS server. It recorded your visit, and any id in your link, when you opened this page. It stores them with your answers.
  declined: You are not taking part. The server has recorded only your visit, and any id in your link. You can close this page.

control:
  instructions: |
    An AI has looked at some pictures and given each one a label. Sometimes it is right, and sometimes it is wrong.

    You will see each picture with two labels. Guess which of the two the AI chose.
  question: What will you be asked to do?
  answers: # the right one first; they are shown in another order
    - Guess which label the AI chose
    - Choose the label that I find correct
    - Rate how much I like each picture
  prompt: Which label did the AI choose?

explanation:
  instructions: |
    An AI has looked at some pictures and given each one a label. Sometimes it is right, and sometimes it is wrong.

    You will see each picture with two labels. Guess which of the two the AI chose.

    With each picture comes a map of what mattered to the AI's choice. Bright parts mattered most, and dark parts least.
  question: What will you be asked to do?
  answers:
    - Guess which label the AI chose
    - Choose the label that I find correct
    - Rate how much I like each picture
  prompt: Which label did the AI choose?
  map: Brighter parts mattered more to the AI

guessing:
  keys: Press a button, or use the left and right arrow keys.
  check: This is an attention check. Please choose “{name}”.

drawing:
  instructions: |
    You will see some pictures. For each, we ask you to draw around either an object, or the parts that you think an AI attended to when it gave the picture a certain label.

    Hold the mouse button down, or use a finger, and draw a loop. You can draw several loops, and undo the last one.

    If there is nothing to draw around, press “Not visible”.
  question: How do you mark a part of a picture?
  answers:
    - I draw a loop around it
    - I click once in its middle
    - I type its name
  object: Draw around the {name}.
  attended: Suppose that the AI called this picture “{name}”. Draw around the parts that you think it attended to.
  check: This is an attention check. Please draw around the {name} only.
  undo: Undo
  not_visible: Not visible

picture: The picture
circle: circle # practice and attention checks show these two shapes
square: square
classes: {} # a name to show for a class, by its id or name: {n02012849: crane (the bird)}

next: Continue
misunderstood: That was not quite it. Please read the instructions again.
practice: First comes a short practice. It does not count.
begin: That was the practice. Now the study begins.
debrief: |
  Thank you. Your answers are saved.

  We study whether maps of what mattered to an AI help people to foresee its answers. One idea is that people compare such a map with the parts that they would look at themselves. Some participants guess with maps and some without, and others draw.

  The pictures were chosen for this study, so they do not show how often the AI is wrong.
finish: Finish
finished: You can close this page.

progress: Progress
loading: Loading the pictures…
saving: Saving your answers. Please keep this page open.
offline: The server cannot be reached. Please keep this page open while we try again.
taken: You have already started this study, in another browser or through another link. Please go on there.
closed: This study is closed, or its link is incomplete.
failed: Something went wrong. Please reload this page; your answers so far are kept.
